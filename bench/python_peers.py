"""python_peers.py CACHE SOURCE: prints the seconds that a hit takes, up to a loaded kernel."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median


def cupy_memo_hit(source: str) -> Callable[[], object]:
    import cupy

    cupy.cuda.Device().synchronize()
    # A new RawKernel finds the loaded module in a memo of CuPy's, by its source and options.
    return lambda: cupy.RawKernel(source, "kernel").kernel


def cupy_disk_hit(source: str) -> Callable[[], object]:
    from cupy.cuda import Device, compiler

    Device().synchronize()
    # The call that RawKernel makes when its memo misses.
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
    caches = {"cupy-memo": cupy_memo_hit, "cupy-disk": cupy_disk_hit, "cuda.core": cuda_core_hit}
    hit = caches[sys.argv[1]](Path(sys.argv[2]).read_text())
    times = []
    for _ in range(1001):
        start = time.perf_counter()
        kernel = hit()
        times.append(time.perf_counter() - start)
        del kernel  # Unloading it is no part of the hit.
    print(median(times))


if __name__ == "__main__":
    main()
