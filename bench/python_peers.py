"""python_peers.py cupy|cuda.core SOURCE: prints the seconds from a cache hit to a loaded kernel."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median


def cupy_hit(source: str) -> Callable[[], object]:
    from cupy.cuda import Device, compiler

    Device().synchronize()
    # Below RawKernel's own memo, which holds the kernel as a variable of the caller's would.
    return lambda: compiler._compile_module_with_cache(source).get_function("kernel")


def cuda_core_hit(source: str) -> Callable[[], object]:
    from cuda.core import Device, Program, ProgramOptions
    from cuda.core.utils import InMemoryProgramCache

    device = Device()
    device.set_current()
    options, cache = ProgramOptions(arch=f"sm_{device.arch}"), InMemoryProgramCache()
    return lambda: (
        Program(source, "c++", options).compile("cubin", cache=cache).get_kernel("kernel")
    )


def main() -> None:
    hit = {"cupy": cupy_hit, "cuda.core": cuda_core_hit}[sys.argv[1]](Path(sys.argv[2]).read_text())
    times = []
    for _ in range(1001):
        start = time.perf_counter()
        kernel = hit()
        times.append(time.perf_counter() - start)
        del kernel  # Unloading it is no part of the hit.
    print(median(times))


if __name__ == "__main__":
    main()
