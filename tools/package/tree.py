"""Installs the build as a tree that runs wherever it is moved.

Shared libraries from the pinned environment go along, in lib/kiln/runtime. CUDA and glibc do not.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = ROOT / ".env/build"
PATCHELF = ROOT / ".env/package/bin/patchelf"
OBJDUMP = ENVIRONMENT / "bin/x86_64-conda-linux-gnu-objdump"
STRIP = ENVIRONMENT / "bin/x86_64-conda-linux-gnu-strip"
RUNTIME = "lib/kiln/runtime"
LICENSES = "share/doc/kiln/licenses"
OLDEST_GLIBC = (2, 28)
ET_REL, EM_CUDA = 1, 190
# Compiled into the binaries, so no list of needed libraries shows them.
BUILT_IN = {"cli11", "fmt", "libboost-headers", "libstdcxx", "openssl"}


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_linked_binary(path: Path) -> bool:
    """A program or a shared library for the host: no object file, and no cubin."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(20)
    kind, machine = (int.from_bytes(header[at : at + 2], "little") for at in (16, 18))
    return header.startswith(b"\x7fELF") and kind != ET_REL and machine != EM_CUDA


def relocate(binary: Path, runtime: Path) -> None:
    """Copies what `binary` needs from the environment to `runtime`, and points it there."""
    needed = run(PATCHELF, "--print-needed", binary).split()
    bundled = [name for name in needed if (ENVIRONMENT / "lib" / name).exists()]
    directories = [runtime] if bundled else []
    if any(name.startswith("libkiln.so") for name in needed):
        directories.append(runtime.parent.parent)
    run(PATCHELF, "--remove-rpath", binary)
    # A library that is loaded into other people's programs must use their libgcc_s, not ours.
    if binary.parent not in (runtime, runtime.parents[2] / "bin") and bundled == ["libgcc_s.so.1"]:
        return
    if directories:
        paths = (f"$ORIGIN/{os.path.relpath(path, binary.parent)}" for path in directories)
        run(PATCHELF, "--force-rpath", "--set-rpath", ":".join(paths), binary)
    for name in bundled:
        if not (runtime / name).exists():
            shutil.copy(ENVIRONMENT / "lib" / name, runtime / name)
            run(STRIP, runtime / name)
            relocate(runtime / name, runtime)


def check_glibc(binary: Path) -> None:
    needs = run(OBJDUMP, "--private-headers", binary)
    for major, minor in re.findall(r"\bGLIBC_(\d+)\.(\d+)", needs):
        if (int(major), int(minor)) > OLDEST_GLIBC:
            sys.exit(f"{binary} needs glibc {major}.{minor}, which not all users have.")


def gather_licenses(runtime: Path, licenses: Path) -> None:
    libraries = {f"lib/{library.name}" for library in runtime.iterdir()}
    lines = []
    licenses.mkdir(parents=True)
    for record in sorted(ENVIRONMENT.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in BUILT_IN and libraries.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
        texts = Path(package.get("extracted_package_dir", "")) / "info/licenses"
        if texts.is_dir():
            shutil.copytree(texts, licenses / package["name"])
    (licenses / "README").write_text("".join(lines))


def install(tree: Path) -> None:
    run(ENVIRONMENT / "bin/cmake", "--install", ROOT / "build", "--strip", "--prefix", tree)

    runtime = tree / RUNTIME
    runtime.mkdir(parents=True)
    for binary in [path for path in tree.rglob("*") if is_linked_binary(path)]:
        relocate(binary, runtime)
    for binary in filter(is_linked_binary, tree.rglob("*")):
        check_glibc(binary)
    gather_licenses(runtime, tree / LICENSES)
    completion = tree / "share/bash-completion/completions/kiln"
    completion.parent.mkdir(parents=True)
    completion.write_text(run(tree / "bin/kiln", "completion", "bash"))
