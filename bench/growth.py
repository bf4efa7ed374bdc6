"""Rows that compare Kiln with itself: a larger store, more requests, or larger inputs."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench.figures import Figure
from bench.harness import ARCH, Harness, Service, kernel_template
from bench.processes import Arguments, memory_of, memory_with_descendants, run, seconds_of

ASKED_FOR = 100


def after_restarts(harness: Harness, stores: list[Path]) -> list[list[float]]:
    """For each store: the time of a start, that of a first hit, and kilnd's peak memory."""

    def measure(store: Path) -> tuple[float, float, float]:
        with harness.service(data=store) as service:
            service.wait_until_idle()
            hits = service.probe("stored-hits", kernel_template("11kb"), ASKED_FOR)["kiln"]
            return service.start_seconds, median(hits), memory_of(service.pid, "VmHWM")

    rounds = [[measure(store) for store in stores] for _ in range(5)]
    return [list(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def million(harness: Harness) -> Iterator[Figure]:
    # The results that are asked for go in first, and so end up deepest in the database.
    small, large = harness.scratch / "small", harness.scratch / "large"
    with harness.service(data=small) as service:
        service.kiln("compile", "--list", service.listing("11kb", range(ASKED_FOR)))
    shutil.copytree(small, large)
    for store, results in ((small, 10_000), (large, 1_000_000)):
        run([harness.programs / "kiln-probe", "fill-store", store, results])

    (few_start, few_hit, few_memory), (start, hit, memory) = after_restarts(harness, [small, large])
    beside = "10,000 results"
    yield Figure("Start with 1,000,000 results", start, beside, few_start, at_most=1.5)
    yield Figure("First hit among 1,000,000 results", hit, beside, few_hit, at_most=1.5)
    yield Figure("Memory with 1,000,000 results", memory, beside, few_memory, "bytes")


def memory_under_load(harness: Harness) -> Figure:
    each = 512 * 2**20
    with harness.service("--job-memory", "512M", "--pch-memory", "512M") as service:
        # One job more than there are workers makes the precompiled header.
        allowed = (service.stat("workers") + 1) * each + each
        peak = 0
        with ThreadPoolExecutor() as pool:
            load = pool.submit(service.kiln, "compile", "--list", service.listing("cub", range(64)))
            while not load.done():
                peak = max(peak, memory_with_descendants(service.pid))
                time.sleep(0.02)
            load.result()
    work = "The same, at its peak in 64 new CUB kernels"
    return Figure(work, peak, "its settings", allowed, "bytes", at_most=1)


def memory(harness: Harness) -> Iterator[Figure]:
    with harness.service() as service:

        def peak_after(serials: range) -> int:
            service.kiln("compile", "--list", service.listing("11kb", serials))
            service.probe("hits", kernel_template("11kb"), 100 * len(serials))
            return memory_of(service.pid, "VmHWM")

        service.wait_until_idle()
        idle = memory_with_descendants(service.pid)
        few, many = peak_after(range(100)), peak_after(range(100, 1000))
    yield Figure("Idle kilnd with its workers", idle, "the budget", 400e6, "bytes", at_most=1)
    yield memory_under_load(harness)
    work = "kilnd alone, after 1,000 compiles and 100,000 hits"
    yield Figure(work, many, "after a tenth of that work", few, "bytes")


KERNEL = 'extern "C" __global__ void kernel(int* x) { *x = 1; }\n'


def functions(first: int, count: int) -> str:
    numbers = range(first, first + count)
    return "".join(f"inline __device__ int f{n}(int x) {{ return x * {n}; }}\n" for n in numbers)


def long_source(service: Service, scale: int) -> Arguments:
    (service.home / "k.cu").write_text(functions(0, 2000 * scale) + KERNEL)
    return ["compile", service.home / "k.cu"]


def many_headers(service: Service, scale: int) -> Arguments:
    headers = range(400 * scale)
    for n in headers:
        (service.home / f"{n}.h").write_text("#pragma once\n" + functions(5 * n, 5))
    (service.home / "k.cu").write_text("".join(f'#include "{n}.h"\n' for n in headers) + KERNEL)
    return ["compile", service.home / "k.cu"]


PTX = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k{}() {{ ret; }}\n"


def many_inputs(service: Service, scale: int) -> Arguments:
    files = [service.home / f"{n}.ptx" for n in range(50 * scale)]
    for n, file in enumerate(files):
        file.write_text(PTX.format(n))
    return ["link", *files]


def large_input(service: Service, scale: int) -> Arguments:
    """Random comments make the input large, and a global array makes the output large."""
    size = 10_000_000 * scale
    with (service.home / "k.ptx").open("w") as ptx:
        ptx.write(PTX.format(0) + f".visible .global .b8 table[{size}] = {{1}};\n")
        ptx.writelines(f"// {os.urandom(498).hex()}\n" for _ in range(size // 1000))
    return ["link", service.home / "k.ptx"]


def costs(
    harness: Harness, make: Callable[[Service, int], Arguments], scale: int
) -> tuple[float, float, int]:
    """The time of a miss, that of a hit, and kilnd's peak memory."""
    with harness.service() as service:
        arguments = [
            harness.programs / "kiln",
            *make(service, scale),
            ARCH,
            "-o",
            service.home / "out",
        ]
        service.wait_until_idle()
        miss, *hits = (seconds_of(arguments, service.variables) for _ in range(4))
        return miss, median(hits), memory_of(service.pid, "VmHWM")


def tenfold(harness: Harness) -> Iterator[Figure]:
    for make, large, usual in (
        (long_source, "a source of 1 MB", "100 KB"),
        (many_headers, "4,000 headers", "400"),
        (many_inputs, "500 link inputs", "50"),
        (large_input, "100 MB into and out of a link", "10 MB"),
    ):
        (usual_miss, usual_hit, usual_peak) = costs(harness, make, 1)
        miss, hit, peak = costs(harness, make, 10)
        # Linear growth, and a fifth more for noise and for the processor's caches.
        yield Figure(f"Miss with {large}", miss, usual, usual_miss, at_most=12)
        yield Figure(f"Hit with {large}", hit, usual, usual_hit, at_most=12)
        yield Figure(f"Memory with {large}", peak, usual, usual_peak, "bytes", at_most=12)
