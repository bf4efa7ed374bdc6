"""Running, timing and watching other programs."""

import os
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

Arguments = Sequence[str | int | Path]
Variables = Mapping[str, str | Path]


class Skip(Exception):
    """A row cannot be measured on this machine. The text says why."""


def require(program: str) -> str:
    if path := shutil.which(program):
        return path
    raise Skip(f"{program} is not on PATH")


def environment(variables: Variables | None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KILN")}
    return inherited | {name: str(value) for name, value in (variables or {}).items()}


def run(
    arguments: Arguments, variables: Variables | None = None, directory: Path | None = None
) -> str:
    """The output of a program that has to succeed."""
    command = [str(argument) for argument in arguments]
    done = subprocess.run(
        command,
        env=environment(variables),
        cwd=directory,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command[:20])} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def seconds_of(arguments: Arguments, variables: Variables | None = None) -> float:
    """Times a whole process, with as little of Python's own work in it as can be."""
    command, entries = [str(argument) for argument in arguments], environment(variables)
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, entries, file_actions=quiet), 0)
    took = time.perf_counter() - start
    if status != 0:
        raise RuntimeError(f"{' '.join(command[:20])} failed")
    return took


@contextmanager
def running(
    arguments: Arguments, variables: Variables | None = None, errors: int | None = None
) -> Iterator[subprocess.Popen[str]]:
    command, entries = [str(argument) for argument in arguments], environment(variables)
    with subprocess.Popen(
        command, env=entries, stdout=subprocess.PIPE, stderr=errors, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"timed out waiting until {what}")
        time.sleep(0.01)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) == 0


def is_working(pid: int) -> bool:
    """Whether any thread of the process or its descendants is runnable or waits for the disk."""
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            state = (thread / "stat").read_text().rpartition(") ")[2][0]
            children = (thread / "children").read_text().split()
            if state in "RD" or any(is_working(int(child)) for child in children):
                return True
    return False


def memory_of(pid: int, field: str) -> int:
    """A field of /proc/PID/status, in bytes: VmRSS is what is resident, and VmHWM its peak."""
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index(f"{field}:") + 1]) * 1024


def with_descendants(pid: int) -> list[int]:
    found = [pid]
    with suppress(FileNotFoundError, ProcessLookupError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                found += with_descendants(int(child))
    return found


def memory_with_descendants(pid: int) -> int:
    """Their proportional set size, but with the whole of each file in memory that they hold."""
    total = 0
    files: dict[int, int] = {}
    for process in (Path(f"/proc/{each}") for each in with_descendants(pid)):
        with suppress(FileNotFoundError, ProcessLookupError):
            for mapping in re.split(r"\n(?=[0-9a-f]+-)", (process / "smaps").read_text()):
                words = mapping.split()
                if "/memfd:" in mapping:
                    files[int(words[4])] = int(words[words.index("Size:") + 1]) * 1024
                elif words:
                    total += int(words[words.index("Pss:") + 1]) * 1024
            for descriptor in (process / "fd").iterdir():
                with suppress(FileNotFoundError):
                    if str(descriptor.readlink()).startswith("/memfd:"):
                        files[descriptor.stat().st_ino] = descriptor.stat().st_blocks * 512
    return total + sum(files.values())
