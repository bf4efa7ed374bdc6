"""Runs cupy_kernels.py bare and under `kiln run`, side by side. Needs a GPU and CuPy."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SCRIPT = [sys.executable, str(Path(__file__).resolve().with_name("cupy_kernels.py"))]
COPIES = 8
DISKLESS = "CUPY_CACHE_IN_MEMORY"
WARM_RUNS = 3


@dataclass
class Run:
    kernels: int
    seconds: float
    digest: str
    process_seconds: float


def run_script(prefix: list[str], environment: dict[str, str]) -> Run:
    """Each run has a working directory of its own."""
    with tempfile.TemporaryDirectory() as directory:
        start = time.perf_counter()
        printed = subprocess.check_output(prefix + SCRIPT, env=environment, cwd=directory)
    return Run(**json.loads(printed), process_seconds=time.perf_counter() - start)


@dataclass
class PrivateService:
    kiln: str
    environment: dict[str, str]

    def run(self) -> Run:
        return run_script([self.kiln, "run", "--stats", "--"], self.environment)

    def compiles(self) -> int:
        stats = subprocess.check_output([self.kiln, "stats", "--json"], env=self.environment)
        return int(json.loads(stats)["compiles"])


@contextmanager
def fresh_service(kiln: str) -> Iterator[PrivateService]:
    """One that has an empty cache, and is yet to be started."""
    with tempfile.TemporaryDirectory() as home:
        # As bare, CuPy fills its cache on disk. That is the slower way, and not the default.
        environment = os.environ | {"KILN_HOME": home, "KILN_SERVER": "", DISKLESS: "0"}
        try:
            yield PrivateService(kiln, environment)
        finally:
            subprocess.run([kiln, "stop"], env=environment, check=False)


def measure(kiln: str) -> dict[str, float]:
    bare = run_script([], dict(os.environ))
    with fresh_service(kiln) as service:
        cold = service.run()
        cold_compiles = service.compiles()
        warm = [service.run() for _ in range(WARM_RUNS)]
        warm_compiles = service.compiles() - cold_compiles
        # Without its cache on disk CuPy names its sources otherwise, so the first run compiles.
        diskless = PrivateService(kiln, service.environment | {DISKLESS: "1"})
        in_memory = [diskless.run() for _ in range(1 + WARM_RUNS)][1:]
    with fresh_service(kiln) as service, ThreadPoolExecutor(COPIES) as pool:
        together = list(pool.map(PrivateService.run, [service] * COPIES))
        together_compiles = service.compiles()
    if any(run.digest != bare.digest for run in [cold, *warm, *in_memory, *together]):
        sys.exit("the results under kiln run differ from the bare ones")

    warm_seconds = statistics.median(run.seconds for run in warm)
    return {
        "kernels": bare.kernels,
        "bare_seconds": bare.seconds,
        "cold_seconds": cold.seconds,
        "warm_seconds": warm_seconds,
        "in_memory_seconds": statistics.median(run.seconds for run in in_memory),
        "cold_ratio": bare.seconds / cold.seconds,
        "warm_ratio": bare.seconds / warm_seconds,
        "bare_process_seconds": bare.process_seconds,
        "cold_process_seconds": cold.process_seconds,
        "warm_process_seconds": statistics.median(run.process_seconds for run in warm),
        "cold_compiles": cold_compiles,
        "warm_compiles": warm_compiles,
        "eight_copies_compiles": together_compiles,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="CuPy bare and under kiln run")
    parser.add_argument("--kiln", default="kiln", help="the kiln command")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args()
    kiln = os.path.abspath(arguments.kiln) if "/" in arguments.kiln else arguments.kiln
    figures = measure(kiln)
    if arguments.json:
        print(json.dumps(figures))
    else:
        for name, value in figures.items():
            print(f"{name.replace('_', ' '):24}{value:8.3g}")


if __name__ == "__main__":
    main()
