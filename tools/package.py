"""Makes dist/kiln-VERSION-linux-MACHINE.tar.gz from the build: it runs wherever it is unpacked.

Shared libraries from the pinned environment go along, in lib/kiln/runtime. CUDA and glibc do not.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".env/build"
PATCHELF = ROOT / ".env/tools/bin/patchelf"
STRIP = ENVIRONMENT / "bin/x86_64-conda-linux-gnu-strip"
RUNTIME = "lib/kiln/runtime"
SIZE_LIMIT_MIB = 60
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


def for_any_user(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(uid=0, gid=0, uname="", gname="", mode=mode, deep=False)


def install(tree: Path) -> None:
    run(ENVIRONMENT / "bin/cmake", "--install", ROOT / "build", "--strip", "--prefix", tree)

    runtime = tree / RUNTIME
    runtime.mkdir(parents=True)
    for binary in [path for path in tree.rglob("*") if is_linked_binary(path)]:
        relocate(binary, runtime)
    gather_licenses(runtime, tree / "share/doc/kiln/licenses")
    completion = tree / "share/bash-completion/completions/kiln"
    completion.parent.mkdir(parents=True)
    completion.write_text(run(tree / "bin/kiln", "completion", "bash"))


def main() -> None:
    version = run(ROOT / "build/bin/kiln", "--version").split()[1]
    tree = ROOT / "dist" / f"kiln-{version}-linux-{platform.machine()}"
    shutil.rmtree(tree, ignore_errors=True)
    install(tree)

    archive = tree.with_name(f"{tree.name}.tar.gz")
    with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
        tar.add(tree, arcname=tree.name, filter=for_any_user)
    mib = archive.stat().st_size / 2**20
    print(f"{archive.relative_to(ROOT)}: {mib:.1f} MiB")
    if mib > SIZE_LIMIT_MIB:
        sys.exit(f"That is more than {SIZE_LIMIT_MIB} MiB.")


if __name__ == "__main__":
    main()
