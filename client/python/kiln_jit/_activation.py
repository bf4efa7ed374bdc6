"""Puts libkiln-run.so into this process, and into the environment of its children."""

import ctypes
import os
import re
import shlex
import subprocess
import warnings
from pathlib import Path
from typing import List

from . import _event_log

PRELOAD = "lib/kiln/libkiln-run.so"
# Also as wheels rename them, such as libnvrtc-5a1c0de4.so.13. Not libnvrtc-builtins.
NVIDIA_LIBRARY = re.compile(r"lib(nvrtc|nvJitLink)(\.alt)?(-[0-9a-f]+)?\.so")

# NVIDIA's libraries that came before Kiln. The program may hold addresses of their functions, and
# a compile that Kiln saw only in part could be wrong.
unreached: List[str] = []


class KilnWarning(RuntimeWarning):
    """Kiln cannot serve a part of the program, which then compiles as it would without Kiln."""


def activate() -> bool:
    """Has Kiln serve this interpreter and the children that it starts from now on.

    Returns False, with a `KilnWarning` that says why, if this interpreter cannot be served in
    full. Calling it again, or under `kiln run`, does no harm.
    """
    try:
        prefix = find_prefix()
        set_variables(prefix)
        load_preload(prefix)
        _event_log.start()
    except OSError as error:  # As under `kiln run`, no fault of Kiln's stops the program.
        warnings.warn(f"Kiln is not fully active: {error}", KilnWarning, stacklevel=2)
        return False
    if unreached:
        warnings.warn(
            f"Kiln cannot serve {' or '.join(unreached)}, which this process has loaded already. "
            "Call kiln_jit.activate() before the import that loads it, such as torch's (restart "
            "a notebook's kernel first), or start Python as `kiln run -- python ...`.",
            KilnWarning,
            stacklevel=2,
        )
    return not unreached


def find_prefix() -> Path:
    """The directory that has Kiln's bin and lib. Every scheme of pip puts it above this package."""
    for directory in Path(os.path.abspath(__file__)).parents:
        if (directory / PRELOAD).exists():
            return directory
    raise FileNotFoundError(f"no directory above {__file__} has {PRELOAD}; install kiln-jit again")


def load_preload(prefix: Path) -> None:
    loaded = loaded_files()
    if not any(file.match(PRELOAD) for file in loaded):
        # Each library that is loaded after this one reports to it.
        ctypes.CDLL(str(prefix / PRELOAD), mode=os.RTLD_GLOBAL)
        unreached.extend(real_libraries(loaded))


def loaded_files() -> List[Path]:
    mappings = os.fsdecode(Path("/proc/self/maps").read_bytes()).split("\n")
    return sorted({Path(line[line.index("/") :]) for line in mappings if "/" in line})


def real_libraries(loaded: List[Path]) -> List[str]:
    """Without those that one of Kiln's drop-ins stands in front of."""
    matches = [(NVIDIA_LIBRARY.match(file.name), file) for file in loaded]
    found = [(match[1], file) for match, file in matches if match]
    served = {kind for kind, file in found if file.match("lib/kiln/*")}
    return [str(file) for kind, file in found if kind not in served]


def set_variables(prefix: Path) -> None:
    command = [str(prefix / "bin/kiln"), "run", "--print-env"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, check=False)
    if printed.returncode != 0:
        raise OSError(os.fsdecode(printed.stderr).strip())
    for assignment in shlex.split(os.fsdecode(printed.stdout)):
        name, _, value = assignment.partition("=")
        os.environ[name] = value
