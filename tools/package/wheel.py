"""Makes the wheel from an installed tree.

The programs and lib/kiln are data of the wheel, which pip puts into the environment's own bin and
lib. So they find one another as in the archive, and no Python starts before `kiln` does.
"""

import platform
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from .tree import LICENSES, OLDEST_GLIBC, ROOT, run

PROGRAMS = ["kiln", "kilnd", "kiln-worker"]
# A wheel cannot hold the symbolic link that the archive has.
NVCC = '#!/bin/sh\nexec "$(dirname "$(readlink -f "$0")")/../../../bin/kiln" nvcc "$@"\n'


def metadata(version: str) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
    ]
    for extra, requirements in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {each}; extra == "{extra}"' for each in requirements]
    return "\n".join(lines) + "\n"


def copy_programs(tree: Path, data: Path) -> None:
    (data / "bin").mkdir(parents=True)
    for program in PROGRAMS:
        shutil.copy(tree / "bin" / program, data / "bin")
    shutil.copytree(tree / "lib/kiln", data / "lib/kiln")
    (data / "lib/kiln/bin/nvcc").write_text(NVCC)


def make_wheel(tree: Path, version: str) -> Path:
    name = f"kiln_jit-{version}"
    tag = "py3-none-manylinux_{}_{}_{}".format(*OLDEST_GLIBC, platform.machine())
    for earlier in tree.parent.glob("kiln_jit-*.whl"):  # The manual installs by this pattern.
        earlier.unlink()
    with tempfile.TemporaryDirectory() as directory:
        content = Path(directory)
        shutil.copytree(
            ROOT / "client/python/kiln_jit",
            content / "kiln_jit",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        copy_programs(tree, content / f"{name}.data/data")
        info = content / f"{name}.dist-info"
        shutil.copytree(tree / LICENSES, info / "licenses")
        (info / "METADATA").write_text(metadata(version))
        (info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: kiln\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", tree.parent, content)
    return tree.parent / f"{name}-{tag}.whl"
