import argparse
import json
import os
import platform
import re
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from bench import builds, chart, growth, hits, misses, nvcc_commands, nvcc_steps
from bench.figures import TABLE_HEAD, Figure, table_line
from bench.harness import Harness
from bench.processes import Skip, run

Row = Callable[[Harness], Iterator[Figure]]

BESIDE_PEERS: list[Row] = [
    *(misses.cub, misses.cute, misses.tiny, misses.many_cub, misses.many_tiny, misses.function),
    *(misses.cupy, hits.repeat, hits.hit, hits.fetch, builds.command, builds.cmake),
    *(nvcc_commands.nvcc_hit, nvcc_commands.nvcc_cmake, nvcc_commands.nvcc_record),
    *(nvcc_steps.nvcc_jit, nvcc_steps.nvcc_cold, nvcc_steps.nvcc_client, nvcc_steps.nvcc_farm),
]
BESIDE_ITSELF: list[Row] = [
    *(misses.audit, hits.busy, hits.pruned, growth.million, growth.memory, growth.tenfold)
]
ROWS = {row.__name__: row for row in BESIDE_PEERS + BESIDE_ITSELF}


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench", description="Measures Kiln beside its peers.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(ROWS)}")
    parser.add_argument(
        "--prefix", type=Path, default=Path("build"), help="has Kiln and kiln-probe in its bin"
    )
    parser.add_argument("--python", default="python3", help="the one that has CuPy and cuda.core")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("build/figures"),
        help="keeps each row's latest figures, and a table and a chart of them all",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    return arguments


def machine_summary(harness: Harness) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"]
    if shutil.which("nvidia-smi"):
        parts += run(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]).splitlines()[:1]
    with harness.service() as service:
        return ", ".join([*parts, f"CUDA {service.toolkit()['version']}"])


def measure(name: str, harness: Harness, out: Path) -> None:
    figures = []
    try:
        for figure in ROWS[name](harness):
            print(table_line(name, figure), figure.verdict(), flush=True)
            figures.append(asdict(figure))
    except Skip as reason:
        print(f"| `{name}` | Skipped: {reason} | | | |", flush=True)
    if figures:
        (out / f"{name}.json").write_text(json.dumps(figures))


def write_reports(out: Path, machine: str) -> None:
    """The table and the chart for docs/performance.md, which show no targets."""
    kept = [
        (name, Figure(**fields))
        for name in ROWS
        if (out / f"{name}.json").exists()
        for fields in json.loads((out / f"{name}.json").read_text())
    ]
    lines = [machine, "", TABLE_HEAD, *(table_line(name, figure) for name, figure in kept)]
    (out / "table.md").write_text("\n".join(lines) + "\n")
    charted = [figure for name, figure in kept if ROWS[name] in BESIDE_PEERS]
    (out / "chart.svg").write_text(chart.draw(charted, machine))


def main() -> int:
    arguments = read_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    programs = arguments.prefix.resolve() / "bin"
    status = 0
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as scratch:
        machine = machine_summary(Harness(programs, arguments.python, Path(scratch)))
        print(f"{machine}\n\n{TABLE_HEAD}", flush=True)
    for name in arguments.rows or ROWS:
        with tempfile.TemporaryDirectory(prefix="kiln-bench-") as scratch:
            try:
                measure(name, Harness(programs, arguments.python, Path(scratch)), arguments.out)
            except (RuntimeError, OSError):
                traceback.print_exc()  # The other rows still run.
                status = 1
    write_reports(arguments.out, machine)
    return status


if __name__ == "__main__":
    sys.exit(main())
