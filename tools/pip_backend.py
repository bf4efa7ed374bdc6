"""How pip builds the wheel from a checkout or a git URL (PEP 517). It runs in the user's Python."""

import shutil
import subprocess
from pathlib import Path


class UnsupportedOperation(Exception):
    """Tells pip and its like to build the wheel straight from the checkout."""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    subprocess.run(["./dev", "package"], check=True)
    (wheel,) = Path("dist").glob("kiln_jit-*.whl")
    shutil.copy(str(wheel), wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Kiln has no source distribution; install it from its git URL")
