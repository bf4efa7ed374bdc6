"""Sends this program's NVRTC, nvJitLink and nvcc work to Kiln, as `kiln run` does.

Call `activate()` before the imports that load NVRTC, such as `import torch`.
"""

# This package runs on Python 3.6, which RHEL 8 has.

from ._activation import KilnWarning, activate
from ._event_log import Stats, stats

__all__ = ["KilnWarning", "Stats", "activate", "stats"]
