"""Rows in which something has to be compiled."""

import json
import os
from collections.abc import Iterator
from statistics import median

from bench.figures import Figure
from bench.processes import Skip, run
from bench.rig import ARCH, ROOT, Rig, template

IN_PROCESS = "NVRTC in process"


def new_kernels(
    rig: Rig, name: str, *options: str, rounds: int, at_once: int = 1, threads: int = 1
) -> tuple[float, float]:
    """Kiln's time and NVRTC's, once both have seen other kernels with the same headers."""
    with rig.service() as service:
        for serial in range(3):
            service.kiln("compile", rig.kernel(name, serial), ARCH, *options)
        service.settle()
        toolkit = service.toolkit()["directory"]
        times = service.probe(
            "new-kernels", toolkit, template(name), rounds, at_once, threads, ARCH, *options
        )
    return median(times["kiln"]), median(times["nvrtc"])


def with_headers(rig: Rig, name: str, title: str, goal: int, *options: str) -> Iterator[Figure]:
    work = f"New {title} kernel, headers seen before"
    kiln, nvrtc = new_kernels(rig, name, *options, rounds=5)
    yield Figure(work, kiln, IN_PROCESS, nvrtc, at_least=goal)
    # Kiln drops these options. For NVRTC they leave only the work that no header can save.
    kiln, nvrtc = new_kernels(rig, name, *options, "-pch", f"-pch-dir={rig.directory()}", rounds=5)
    yield Figure(work, kiln, "NVRTC with its own -pch", nvrtc)


def cub(rig: Rig) -> Iterator[Figure]:
    yield from with_headers(rig, "cub", "CUB", 4)


def cute(rig: Rig) -> Iterator[Figure]:
    cutlass = ROOT / ".env/tools/include"
    if not (cutlass / "cute").is_dir():
        raise Skip(f"CuTe is not in {cutlass}")
    yield from with_headers(rig, "cute", "CuTe", 3, f"-I{cutlass}", "-default-device")


def tiny(rig: Rig) -> Iterator[Figure]:
    kiln, nvrtc = new_kernels(rig, "tiny", rounds=51)
    yield Figure("New tiny kernel", kiln, IN_PROCESS, nvrtc, at_most=1.15)


def from_threads(rig: Rig, name: str, title: str, rounds: int) -> Figure:
    if (cores := len(os.sched_getaffinity(0))) < 16:
        raise Skip(f"it is meant for 16 cores, and there are {cores}")
    kiln, nvrtc = new_kernels(rig, name, rounds=rounds, at_once=64, threads=16)
    work = f"64 new {title} kernels from 16 threads"
    return Figure(work, kiln, "NVRTC on 16 threads", nvrtc, at_least=5)


def many_cub(rig: Rig) -> Iterator[Figure]:
    yield from_threads(rig, "cub", "CUB", rounds=1)


def many_tiny(rig: Rig) -> Iterator[Figure]:
    yield from_threads(rig, "tiny", "tiny", rounds=5)


def function(rig: Rig) -> Iterator[Figure]:
    with rig.service() as service:
        times = service.probe("new-functions", service.toolkit()["directory"], 5)
    kiln, nvrtc = median(times["kiln"]), median(times["nvrtc"])
    work = "New function, linked into a CUB kernel"
    yield Figure(work, kiln, "NVRTC on the whole", nvrtc, at_least=10)


def audit(rig: Rig) -> Iterator[Figure]:
    for name, title, count in ("cub", "CUB", 240), ("tiny", "tiny", 600):
        with rig.service() as service:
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


def cupy(rig: Rig) -> Iterator[Figure]:
    rig.need_gpu()
    rig.need_module("cupy")
    compare = ROOT / "bench/cupy_compare.py"
    found = json.loads(run([rig.python, compare, "--kiln", rig.programs / "kiln", "--json"]))
    bare, whole = found["bare_seconds"], found["bare_process_seconds"]
    script, peer = f"CuPy script of {found['kernels']} kernels", "the script bare"
    yield Figure(f"{script}, warm service", found["in_memory_seconds"], peer, bare, at_least=25)
    yield Figure(f"{script}, all cold *", found["cold_seconds"], peer, bare, at_least=1.4)
    yield Figure(f"{script}, warm service *", found["warm_seconds"], peer, bare)
    yield Figure(
        "The same, with its start and imports *", found["warm_process_seconds"], peer, whole
    )
