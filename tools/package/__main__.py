"""Makes the archive and the wheel in dist, from the build."""

import platform
import shutil
import sys
import tarfile
from pathlib import Path

from .tree import ROOT, install, run
from .wheel import make_wheel

SIZE_LIMIT_MIB = 60


def for_any_user(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(uid=0, gid=0, uname="", gname="", mode=mode, deep=False)


def make_archive(tree: Path) -> Path:
    archive = tree.with_name(f"{tree.name}.tar.gz")
    with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
        tar.add(tree, arcname=tree.name, filter=for_any_user)
    return archive


def main() -> None:
    version = run(ROOT / "build/bin/kiln", "--version").split()[1]
    tree = ROOT / "dist" / f"kiln-{version}-linux-{platform.machine()}"
    shutil.rmtree(tree, ignore_errors=True)
    install(tree)

    for package in (make_archive(tree), make_wheel(tree, version)):
        mib = package.stat().st_size / 2**20
        print(f"{package.relative_to(ROOT)}: {mib:.1f} MiB")
        if mib > SIZE_LIMIT_MIB:
            sys.exit(f"That is more than {SIZE_LIMIT_MIB} MiB.")


if __name__ == "__main__":
    main()
