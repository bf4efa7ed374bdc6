"""Rows in which something has to be compiled."""

import json
import os
from collections.abc import Iterator
from statistics import median

from bench.figures import Figure
from bench.harness import ARCH, ROOT, Harness, kernel_template
from bench.processes import Arguments, Skip, run

IN_PROCESS = "NVRTC in process"


def new_kernels(
    harness: Harness,
    name: str,
    *options: str,
    rounds: int,
    at_once: int = 1,
    threads: int = 1,
    probe: Arguments = ("new-kernels",),
) -> tuple[float, float]:
    """Kiln's time and NVRTC's, once both have seen other kernels with the same headers."""
    with harness.service() as service:
        for serial in range(3):
            service.kiln("compile", harness.kernel(name, serial), ARCH, *options)
        service.wait_until_idle()
        toolkit = service.toolkit()["directory"]
        times = service.probe(
            *probe, toolkit, kernel_template(name), rounds, at_once, threads, ARCH, *options
        )
    return median(times["kiln"]), median(times["nvrtc"])


def with_headers(
    harness: Harness, name: str, title: str, goals: tuple[float, float | None], *options: str
) -> Iterator[Figure]:
    work = f"New {title} kernel, headers seen before"
    kiln, nvrtc = new_kernels(harness, name, *options, rounds=5)
    yield Figure(work, kiln, IN_PROCESS, nvrtc, at_least=goals[0])
    # Kiln drops these options, so they only turn on the peer's precompiled header.
    kiln, nvrtc = new_kernels(
        harness, name, *options, "-pch", f"-pch-dir={harness.directory()}", rounds=5
    )
    yield Figure(work, kiln, "NVRTC with its own -pch", nvrtc, at_least=goals[1])


def cub(harness: Harness) -> Iterator[Figure]:
    yield from with_headers(harness, "cub", "CUB", (8, 1.4))


def cute(harness: Harness) -> Iterator[Figure]:
    cutlass = ROOT / ".env/tools/include"
    if not (cutlass / "cute").is_dir():
        raise Skip(f"CuTe is not in {cutlass}")
    yield from with_headers(harness, "cute", "CuTe", (3, None), f"-I{cutlass}", "-default-device")


def tiny(harness: Harness) -> Iterator[Figure]:
    kiln, nvrtc = new_kernels(harness, "tiny", rounds=51)
    yield Figure("New tiny kernel", kiln, IN_PROCESS, nvrtc, at_least=1.3)


def from_threads(
    harness: Harness, name: str, title: str, rounds: int, goal: float
) -> Iterator[Figure]:
    cores = len(os.sched_getaffinity(0))
    work = f"64 new {title} kernels from 16 threads"
    pool: Arguments = ("new-kernels-in-pool", cores, harness.directory())
    kiln, nvrtc = new_kernels(harness, name, rounds=5, at_once=64, threads=16, probe=pool)
    yield Figure(work, kiln, f"NVRTC with -pch in {cores} processes", nvrtc)
    if cores < 16:
        raise Skip(f"NVRTC on 16 threads needs 16 cores, and there are {cores}")
    kiln, nvrtc = new_kernels(harness, name, rounds=rounds, at_once=64, threads=16)
    yield Figure(work, kiln, "NVRTC on 16 threads", nvrtc, at_least=goal)


def many_cub(harness: Harness) -> Iterator[Figure]:
    yield from from_threads(harness, "cub", "CUB", rounds=1, goal=5)


def many_tiny(harness: Harness) -> Iterator[Figure]:
    yield from from_threads(harness, "tiny", "tiny", rounds=5, goal=4.5)


def function(harness: Harness) -> Iterator[Figure]:
    with harness.service() as service:
        times = service.probe("new-functions", service.toolkit()["directory"], 5)
    kiln, nvrtc = median(times["kiln"]), median(times["nvrtc"])
    work = "New function, linked into a CUB kernel"
    yield Figure(work, kiln, "NVRTC on the whole", nvrtc, at_least=10)
    yield Figure(work, kiln, "NVRTC and nvJitLink in process", median(times["nvjitlink"]))


def audit(harness: Harness) -> Iterator[Figure]:
    for name, title, count in ("cub", "CUB", 240), ("tiny", "tiny", 600):
        with harness.service() as service:
            # The tiny kernel has no prefix of its own.
            options = ["-include=cuda_fp16.h"] if name == "tiny" else []
            callers = str(max(service.stat("workers") // 2, 1))  # Busy workers audit nothing.
            listing = service.listing(name, range(count))
            service.kiln("compile", "--list", listing, "--jobs", callers, *options)
            audits = service.metric("kiln_audit_seconds_total")
            jobs = service.metric('kiln_job_duration_seconds_sum{kind="compile"}')
        if not audits:
            raise RuntimeError("nothing was audited")
        yield Figure(
            f"Audits during {count} new {title} kernels", audits, "the jobs", jobs, at_most=0.05
        )


def cupy(harness: Harness) -> Iterator[Figure]:
    harness.require_gpu()
    harness.require_module("cupy")
    compare = ROOT / "bench/cupy_compare.py"
    found = json.loads(run([harness.python, compare, harness.programs / "kiln"]))
    bare, whole = found["bare_seconds"], found["bare_process_seconds"]
    script, peer = f"CuPy script of {found['kernels']} kernels", "the script bare"
    yield Figure(f"{script}, warm service", found["in_memory_seconds"], peer, bare, at_least=25)
    own_cache, own_pch = found["own_cache_seconds"], found["own_pch_seconds"]
    yield Figure(
        f"{script}, warm service",
        found["in_memory_seconds"],
        "CuPy's warm disk cache",
        own_cache,
        at_most=1.3,
    )
    yield Figure(f"{script}, all cold *", found["cold_seconds"], peer, bare, at_least=2)
    yield Figure(f"{script}, all cold *", found["cold_seconds"], "CuPy with NVRTC's -pch", own_pch)
    replayed = f"{script}, its set known, no result stored"
    yield Figure(replayed, found["replayed_seconds"], peer, bare, at_least=10)
    yield Figure(f"{script}, warm service *", found["warm_seconds"], peer, bare)
    yield Figure(
        "The same, with its start and imports *", found["warm_process_seconds"], peer, whole
    )
