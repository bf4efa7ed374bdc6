"""Kiln's programs, set up for one row of the benchmark."""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from bench import processes
from bench.processes import Arguments, Skip

ROOT = Path(__file__).resolve().parent.parent
ARCH = "-arch=sm_90"


@dataclass(frozen=True)
class Harness:
    programs: Path
    python: str  # The interpreter for the rows that need CuPy or cuda.core.
    scratch: Path

    def directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def kernel(self, name: str, serial: int) -> Path:
        """A file with one of the kernels, made unique by its serial."""
        # The file's name is part of the key, and kiln-probe uses the same name.
        path = self.directory() / "kernel.cu"
        path.write_text(kernel_template(name).read_text().replace("SERIAL", str(serial)))
        return path

    def require_gpu(self) -> None:
        if not Path("/dev/nvidiactl").exists():
            raise Skip("there is no GPU")

    def require_module(self, module: str) -> None:
        try:
            processes.run([self.python, "-c", f"import {module}"])
        except (RuntimeError, OSError):
            raise Skip(f"{self.python} cannot import {module}; see --python") from None

    @contextmanager
    def service(self, *flags: str, data: Path | None = None) -> Iterator["Service"]:
        """A kilnd with its default settings, and an empty cache unless `data` has one."""
        home = self.directory()
        arguments: Arguments = [
            *(self.programs / "kilnd", "--data", data or home / "data", "--log-level", "error"),
            *("--listen", f"unix:{home}/socket", "--listen", "127.0.0.1:0", *flags),
        ]
        start = time.perf_counter()
        with processes.running(arguments, {"KILN_HOME": home}) as process:
            assert process.stdout
            socket, url = (process.stdout.readline().strip() for _ in range(2))
            if not url:
                raise RuntimeError("kilnd did not start")
            yield Service(self, process.pid, home, socket, url, time.perf_counter() - start)


def kernel_template(name: str) -> Path:
    return ROOT / "bench/kernels" / f"{name}.cu"


@dataclass(frozen=True)
class Service:
    harness: Harness
    pid: int
    home: Path
    socket: str
    url: str
    start_seconds: float

    @property
    def variables(self) -> dict[str, str | Path]:
        return {
            "KILN_SERVER": self.socket,
            "KILN_HOME": self.home,
            "CUDA_CACHE_DISABLE": "1",  # Every kernel is new, so the cache would only slow NVRTC.
            "NVRTC_PCH_HEAP_SIZE": str(2**30),  # CuTe does not fit the default.
        }

    def fetch(self, path: str) -> bytes:
        return bytes(build_opener(ProxyHandler({})).open(self.url + path).read())

    def stat(self, name: str) -> Any:
        return json.loads(self.fetch("/v1/stats"))[name]

    def metric(self, name: str) -> float:
        lines = self.fetch("/metrics").decode().splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))

    def toolkit(self) -> Any:
        return json.loads(self.fetch("/v1/toolkits"))["toolkits"][0]

    def kiln(self, *arguments: str | Path) -> str:
        return processes.run([self.harness.programs / "kiln", *arguments], self.variables).strip()

    def listing(self, kernel: str, serials: range) -> Path:
        """A file for `kiln compile --list`, with one line for each serial."""
        path = self.home / f"{kernel}.txt"
        path.write_text("".join(f"'{self.harness.kernel(kernel, n)}' {ARCH}\n" for n in serials))
        return path

    def probe(self, *arguments: str | int | Path, server: str = "") -> dict[str, list[float]]:
        """The times that kiln-probe takes, by series."""
        variables = self.variables | {"KILN_SERVER": server or self.socket}
        series = defaultdict(list)
        for line in processes.run(
            [self.harness.programs / "kiln-probe", *arguments], variables
        ).splitlines():
            name, seconds = line.split()
            series[name].append(float(seconds))
        return series

    def wait_until_idle(self) -> None:
        """Waits for the end of what the service does in the background."""
        last_work = time.monotonic()

        def is_idle() -> bool:
            nonlocal last_work
            if processes.is_working(self.pid):
                last_work = time.monotonic()
            return time.monotonic() - last_work > 0.15

        processes.wait_until(is_idle, "the service is idle")
