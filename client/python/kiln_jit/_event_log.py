"""The file in which a program's processes count. client/dropin/common/event_log.hpp has its format."""

import atexit
import contextlib
import os
import tempfile
from pathlib import Path
from typing import List, NamedTuple, Tuple

VARIABLE = "KILN_RUN_TALLY"


class Stats(NamedTuple):
    """Links, and nvcc's commands and steps, count among hits and compiles."""

    hits: int
    compiles: int
    compile_errors: int
    fallbacks: int  # Calls that the program's own compiler served.
    seconds_saved: float
    fallback_reasons: Tuple[str, ...]


def start() -> None:
    """A child counts in the file of the parent that activated Kiln, or of `kiln run --stats`."""
    if os.access(os.environ.get(VARIABLE, ""), os.W_OK):
        return
    descriptor, path = tempfile.mkstemp(prefix="kiln-run-")
    os.close(descriptor)
    os.environ[VARIABLE] = path
    atexit.register(remove, path, owner=os.getpid())


def remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child inherits the exit handlers.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def stats() -> Stats:
    """What Kiln has done for the program since `activate()`, in all of its processes."""
    if VARIABLE not in os.environ:
        raise RuntimeError("nothing is counted before kiln_jit.activate() is called")
    # The last part is empty, or a line that is being written.
    lines = Path(os.environ[VARIABLE]).read_text("utf-8", "replace").split("\n")[:-1]

    def details(*events: str) -> List[str]:
        return [line[1:] for line in lines if line.startswith(events)]

    fallbacks = details("f", "s")
    return Stats(
        hits=len(details("h")),
        compiles=len(details("c")),
        compile_errors=len(details("e")),
        fallbacks=len(fallbacks),
        seconds_saved=max(0, sum(map(int, details("h")))) / 1000,
        fallback_reasons=tuple(dict.fromkeys(fallbacks)),
    )
