"""Times cupy_kernels.py bare and under the `kiln` command that is named, and prints JSON."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SCRIPT = [sys.executable, str(Path(__file__).resolve().with_name("cupy_kernels.py"))]
DISKLESS = "CUPY_CACHE_IN_MEMORY"
WARM_RUNS = 3


@dataclass
class Run:
    kernels: int
    seconds: float
    digest: str
    process_seconds: float


def run_script(command: list[str], environment: dict[str, str]) -> Run:
    """Each run has a working directory of its own."""
    with tempfile.TemporaryDirectory() as directory:
        start = time.perf_counter()
        printed = subprocess.check_output(command, env=environment, cwd=directory)
    return Run(**json.loads(printed), process_seconds=time.perf_counter() - start)


@dataclass
class PrivateService:
    kiln: str
    environment: dict[str, str]

    def run(self) -> Run:
        return run_script([self.kiln, "run", "--stats", "--", *SCRIPT], self.environment)

    def command(self, *arguments: str) -> bytes:
        return subprocess.check_output([self.kiln, *arguments], env=self.environment)

    def compiles(self) -> int:
        return int(json.loads(self.command("stats", "--json"))["compiles"])


@contextmanager
def fresh_service(kiln: str) -> Iterator[PrivateService]:
    """A private service with an empty cache. The first run starts it."""
    with tempfile.TemporaryDirectory() as home:
        # CuPy writes its disk cache, as it does bare. By default `kiln run` turns that off.
        environment = os.environ | {"KILN_HOME": home, "KILN_SERVER": "", DISKLESS: "0"}
        try:
            yield PrivateService(kiln, environment)
        finally:
            subprocess.run([kiln, "stop"], env=environment, check=False)


def replay(service: PrivateService) -> Run:
    """A run whose set is known to a service that has no result and no precompiled header."""
    service.command("clear")
    service.command("stop")
    # This starts the service and has it load the program's NVRTC, with a kernel of another set.
    other = "import cupy; cupy.RawKernel('extern \"C\" __global__ void k() {}', 'k').compile()"
    service.command("run", "--", "env", "KILN_SET=other", sys.executable, "-c", other)
    return service.run()


def measure(kiln: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as caches:
        # The first run fills CuPy's own disk cache, and the others hit it.
        bare = run_script([*SCRIPT, caches], dict(os.environ))
        own_cache = [run_script([*SCRIPT, caches], dict(os.environ)) for _ in range(WARM_RUNS)]
    own_pch = run_script(SCRIPT, os.environ | {"CUPY_NVRTC_USE_PCH": "1"})
    with fresh_service(kiln) as service:
        cold = service.run()
        cold_compiles = service.compiles()
        warm = [service.run() for _ in range(WARM_RUNS)]
        if service.compiles() != cold_compiles:
            sys.exit("a warm service compiled again")
        # Without its cache on disk CuPy gives its sources other names, so the first run compiles.
        diskless = PrivateService(kiln, service.environment | {DISKLESS: "1"})
        in_memory = [diskless.run() for _ in range(1 + WARM_RUNS)][1:]
        in_set = PrivateService(kiln, diskless.environment | {"KILN_SET": "script"})
        in_set.run()
        replayed = [replay(in_set) for _ in range(WARM_RUNS)]
    if any(run.digest != bare.digest for run in [cold, *warm, *in_memory, *replayed]):
        sys.exit("the results under kiln run differ from the bare ones")

    return {
        "kernels": bare.kernels,
        "bare_seconds": bare.seconds,
        "own_cache_seconds": statistics.median(run.seconds for run in own_cache),
        "own_pch_seconds": own_pch.seconds,
        "cold_seconds": cold.seconds,
        "warm_seconds": statistics.median(run.seconds for run in warm),
        "in_memory_seconds": statistics.median(run.seconds for run in in_memory),
        "replayed_seconds": statistics.median(run.seconds for run in replayed),
        "bare_process_seconds": bare.process_seconds,
        "warm_process_seconds": statistics.median(run.process_seconds for run in warm),
    }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
