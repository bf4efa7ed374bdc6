"""Rows for whole nvcc commands, beside the caches that build farms use."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from statistics import median

from bench import processes
from bench.builds import build_new_checkout
from bench.figures import Figure
from bench.harness import ARCH, Harness
from bench.nvcc_steps import toolkit_flags
from bench.processes import Arguments, Variables, require, run, seconds_of

FILES = (("tiny", "small file"), ("cub", "CUB file"))
PROJECT = "bench/nvcc_project"


def nvcc_hit(harness: Harness) -> Iterator[Figure]:
    with harness.service(*toolkit_flags()) as service:
        variables = service.variables | {"CCACHE_DIR": harness.directory()}
        for name, title in FILES:
            source = harness.kernel(name, 0)
            job: Arguments = [require("nvcc"), "-c", ARCH, source, "-MD", "-o", f"{source}.o"]
            both = [[via, *job] for via in (harness.programs / "kiln", require("ccache"))]
            for arguments in both * 2:  # ccache does not cache a source that was just written.
                run(arguments, variables)
            before = service.stat("command_hits")
            rounds = [[seconds_of(arguments, variables) for arguments in both] for _ in range(101)]
            if service.stat("command_hits") - before != len(rounds):
                raise RuntimeError("not every command was a hit")
            kiln, ccache = map(median, zip(*rounds, strict=True))
            yield Figure(f"Hit of nvcc -c, {title}", kiln, "ccache", ccache, at_most=1.5)


@contextmanager
def sccache_server(harness: Harness) -> Iterator[Variables]:
    port = processes.free_port()
    variables: Variables = {"SCCACHE_DIR": harness.directory(), "SCCACHE_SERVER_PORT": str(port)}
    in_foreground = {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1", **variables}
    with processes.running([require("sccache")], in_foreground, subprocess.DEVNULL):
        processes.wait_until(lambda: processes.is_listening(port), "sccache listens")
        yield variables


def nvcc_cmake(harness: Harness) -> Iterator[Figure]:
    work = "CMake, 50 CUDA files, 2 architectures, new checkout"
    with harness.service(*toolkit_flags()) as service:

        def build(launcher: str, more: Variables | None = None) -> float:
            variables = {"CMAKE_CUDA_COMPILER_LAUNCHER": launcher, **(more or {})}
            return build_new_checkout(harness, service, PROJECT, variables)

        launchers = (str(harness.programs / "kiln"), require("ccache"))
        _, *rounds = [[build(launcher) for launcher in launchers] for _ in range(8)]
        if service.stat("command_hits") < 50 * len(rounds):
            raise RuntimeError("not every command was a hit")
        kiln, ccache = map(median, zip(*rounds, strict=True))
        yield Figure(work, kiln, "ccache", ccache, at_most=1)

        with sccache_server(harness) as variables:
            _, sccache = (build(require("sccache"), variables) for _ in range(2))
        yield Figure(work, kiln, "sccache", sccache, at_least=10)


def nvcc_record(harness: Harness) -> Iterator[Figure]:
    serials = count()
    with harness.service(*toolkit_flags()) as service:

        def miss(name: str, whole_commands: str) -> float:
            source = harness.kernel(name, next(serials))
            job: Arguments = [require("nvcc"), "-c", ARCH, source, "-o", f"{source}.o"]
            variables = service.variables | {"KILN_WHOLE_COMMANDS": whole_commands}
            return seconds_of([harness.programs / "kiln", *job], variables)

        for (name, title), turns in zip(FILES, (22, 10), strict=True):
            before = service.stat("commands_published")
            _, *rounds = [[miss(name, each) for each in ("on", "off")] for _ in range(turns)]
            if service.stat("commands_published") - before != turns:
                raise RuntimeError("not every command was stored")
            recorded, steps = map(median, zip(*rounds, strict=True))
            yield Figure(f"Recorded miss, {title}", recorded, "steps alone", steps, at_most=1.05)
