"""Runs the commands of docs/tutorial.md, and compares what they print with the page.

usage: tutorial_test.py DIRECTORY_OF_PROGRAMS [PAGE]

The `sh` blocks run in one shell. A `text` block right after one is its output; without such a block
it must print nothing. In an output, `…` stands for the rest of a word, or alone at the end of a
line for the rest of that. Handles depend on the toolkit, so only this is checked: two are equal on
the page exactly if they are equal in the run.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/tutorial.md"
PORT_ON_PAGE = "7878"
TIME_LIMIT = 300
STEP = re.compile(
    r"(?P<skip><!-- The test of this page skips.*?-->\n)?```sh\n(?P<commands>.*?)```\n"
    r"(?:\n*```text\n(?P<output>.*?)```\n)?",
    re.DOTALL,
)
END_OF_STEP = "<<end of step>>\n"
# However the shell ends, this stops its background kilnd and the private service.
CLEAN_UP = "trap 'exec &>/dev/null; kill $(jobs -p); wait; KILN_SERVER= kiln stop' EXIT\n"


@dataclass
class Step:
    commands: str
    output: str


def steps_of(page: str) -> list[Step]:
    found = list(STEP.finditer(page))
    if "```" in STEP.sub("", page):
        sys.exit("the page has a block that is neither commands nor their output")
    return [Step(step["commands"], step["output"] or "") for step in found if not step["skip"]]


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def run(steps: list[Step], programs: Path) -> list[str]:
    """What each step printed, on both streams. The list is shorter if the shell ended early."""
    script = CLEAN_UP + "".join(f"{step.commands}printf '{END_OF_STEP}'\n" for step in steps)
    with tempfile.TemporaryDirectory() as directory:
        environment = {
            "PATH": f"{programs}:{os.defpath}",
            **dict.fromkeys(["HOME", "TMPDIR", "KILN_LOCAL_DIR"], directory),
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        with subprocess.Popen(
            ["bash", "-c", script],
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        ) as shell:
            try:
                printed = shell.communicate(timeout=TIME_LIMIT)[0]
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGTERM)
                printed = shell.communicate()[0]
            finally:
                shell.terminate()  # The test itself may have been interrupted.
    # A busy machine makes the client say what it waits for.
    return re.sub(r"(?m)^kiln: waiting for .*\n", "", printed).split(END_OF_STEP)[:-1]


def number_handles(text: str, pattern: str, seen: dict[str, int]) -> str:
    """Replaces each handle with its number in the order of first appearance."""
    return re.sub(pattern, lambda found: f"<handle {seen.setdefault(found[0], len(seen))}>", text)


def main() -> None:
    page = Path(sys.argv[2]) if len(sys.argv) > 2 else PAGE
    steps = steps_of(page.read_text(encoding="utf-8").replace(PORT_ON_PAGE, free_port()))
    if not steps:
        sys.exit("the page has no commands")
    outputs = run(steps, Path(sys.argv[1]).resolve())

    shown_handles: dict[str, int] = {}
    real_handles: dict[str, int] = {}
    for step, output in zip(steps, outputs, strict=False):
        shown = number_handles(step.output, r"kiln:[0-9a-f]+…", shown_handles)
        printed = number_handles(output, r"kiln:[0-9a-f]{64}", real_handles)
        pattern = re.escape(shown).replace("\\ …\\\n", " .+\n").replace("…", r"\S+")
        if not re.fullmatch(pattern, printed):
            sys.exit(f"{step.commands}\nThe page shows:\n{shown}\nBut it printed:\n{printed}")
    if len(outputs) < len(steps):
        sys.exit(f"{steps[len(outputs)].commands}\nThis ended the shell, or ran out of time.")
    print(f"All {len(steps)} steps print what the page shows.")


if __name__ == "__main__":
    main()
