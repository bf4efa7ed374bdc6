"""Rows in which nvcc runs through Kiln, beside the same nvcc alone."""

import os
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench.figures import Figure
from bench.harness import ARCH, ROOT, Harness
from bench.processes import Arguments, Skip, Variables, require, run, seconds_of

CORES = sorted(os.sched_getaffinity(0))
THREE_TARGETS = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 86, 90)]


def toolkit_flags() -> list[str]:
    return ["--toolkit", str(Path(require("nvcc")).resolve().parent.parent)]


def seconds_of_all(commands: list[Arguments], variables: Variables, at_once: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(lambda command: run(command, variables), commands))
    return time.perf_counter() - start


def nvcc_jit(harness: Harness) -> Iterator[Figure]:
    cutlass = ROOT / ".env/tools/include"
    if not (cutlass / "cutlass").is_dir():
        raise Skip(f"CUTLASS is not in {cutlass}")

    def in_new_directory(serial: int, *launcher: Path) -> Arguments:
        source = harness.kernel("gemm", serial)
        options = ["-cubin", ARCH, "-std=c++17", "--expt-relaxed-constexpr", f"-I{cutlass}"]
        return [*launcher, require("nvcc"), *options, source, "-o", source.with_suffix(".cubin")]

    kiln = harness.programs / "kiln"
    with harness.service(*toolkit_flags()) as service:
        run(in_new_directory(0, kiln), service.variables)
        steps_only = service.variables | {"KILN_WHOLE_COMMANDS": "off"}
        sides: list[tuple[list[Path], Variables]] = [
            ([kiln], service.variables),
            ([kiln], steps_only),
            ([], service.variables),
        ]
        rounds = [
            [seconds_of(in_new_directory(0, *via), variables) for via, variables in sides]
            for _ in range(5)
        ]
        whole, steps, plain = map(median, zip(*rounds, strict=True))
        work = "CUTLASS -cubin that was built in another directory"
        yield Figure(work, whole, "nvcc", plain, at_least=4)
        yield Figure(f"{work}, by steps alone", steps, "nvcc", plain, at_least=4)

        served, alone = (
            seconds_of_all([in_new_directory(1, *via) for _ in range(8)], service.variables, 8)
            for via in ([kiln], [])
        )
        if service.stat("steps") != 4:
            raise RuntimeError(f"{service.stat('steps')} steps ran, for 2 kernels of 2 steps each")
        yield Figure("Eight processes ask for a new one at once", served, "nvcc", alone)


def project(harness: Harness, count: int, targets: list[str]) -> list[Arguments]:
    """The commands for that many files with a CUB kernel each."""
    sources = [harness.kernel("cub", serial) for serial in range(count)]
    return [[require("nvcc"), "-c", *targets, each, "-o", f"{each}.o"] for each in sources]


def nvcc_cold(harness: Harness) -> Iterator[Figure]:
    kiln = harness.programs / "kiln"
    rounds = []
    for _ in range(3):
        private: Variables = {"KILN_HOME": harness.directory()}
        commands = project(harness, 8, [ARCH])
        served = seconds_of_all([[kiln, *each] for each in commands], private, len(CORES))
        if '"steps":24' not in run([kiln, "stats", "--json"], private):
            raise RuntimeError("the private service did not run every step")
        run([kiln, "stop"], private)
        rounds.append([served, seconds_of_all(commands, private, len(CORES))])
    cold, plain = map(median, zip(*rounds, strict=True))
    yield Figure("8 CUB files, cold, private service", cold, "nvcc", plain, at_most=1.15)


def processor_seconds(command: Arguments, variables: Variables) -> float:
    """Those of the command and its children, which the service is not one of."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, variables)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def nvcc_client(harness: Harness) -> Iterator[Figure]:
    kiln = harness.programs / "kiln"
    with harness.service(*toolkit_flags()) as service:
        variables = service.variables | {"KILN_SERVER": service.url}
        rounds = [
            [processor_seconds(each, variables) for each in ([kiln, *command], command)]
            for command in project(harness, 8, [ARCH])
        ]
    client, plain = map(median, zip(*rounds, strict=True))
    yield Figure("The client's processor time, cold CUB -c", client, "nvcc", plain, at_most=0.5)


def nvcc_farm(harness: Harness) -> Iterator[Figure]:
    if len(CORES) < 2:
        raise Skip("the client and the service each need a core")
    held = 2 if len(CORES) >= 4 else 1
    own, other = CORES[:held], CORES[held:]
    taskset = [require("taskset"), "-c", ",".join(map(str, own))]
    commands = project(harness, 8 * held, THREE_TARGETS)

    os.sched_setaffinity(0, other)  # The service inherits this.
    try:
        with harness.service(*toolkit_flags()) as service:
            through_kiln: list[Arguments] = [
                [*taskset, harness.programs / "kiln", *each] for each in commands
            ]
            served = seconds_of_all(through_kiln, service.variables, len(commands))
            if service.stat("steps") != 7 * len(commands):
                raise RuntimeError("the service did not run every step")
    finally:
        os.sched_setaffinity(0, CORES)
    plain = seconds_of_all([[*taskset, *each] for each in commands], {}, held)
    work = f"{len(commands)} CUB files, 3 architectures, cold, {held} + {len(other)} cores"
    yield Figure(
        work, served, f"nvcc on the {held}", plain, at_least=2 if len(other) >= 14 else None
    )
