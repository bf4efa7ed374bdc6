"""Rows in which the result is already stored."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from bench.figures import Figure
from bench.harness import ARCH, ROOT, Harness, kernel_template
from bench.processes import Arguments, free_port, is_listening, require, run, running, wait_until


def repeat(harness: Harness) -> Iterator[Figure]:
    harness.require_gpu()
    with harness.service() as service:
        times = service.probe("repeats", kernel_template("tiny"), 10_000)
    work, kiln = "Repeat in one process, up to a loaded kernel", median(times["kiln"])
    yield Figure(work, kiln, "a C++ map from source to kernel", median(times["map"]))
    for cache, module, name, goal in (
        ("cupy-memo", "cupy", "CuPy's RawKernel memo", None),
        ("cupy-disk", "cupy", "CuPy's cache on disk", 5),
        ("cuda.core", "cuda.core", "cuda.core's cache in memory", 5),
    ):
        harness.require_module(module)
        script, source = ROOT / "bench/python_peers.py", harness.kernel("tiny", 0)
        peer = run([harness.python, script, cache, source], {"CUPY_CACHE_DIR": harness.directory()})
        yield Figure(work, kiln, name, float(peer), at_least=goal)


def pruned(harness: Harness) -> Iterator[Figure]:
    harness.require_gpu()
    with harness.service() as service:

        def load_seconds(*options: str) -> float:
            cubin = harness.scratch / "cubin"
            service.kiln("compile", harness.kernel("cub", 1), "-o", cubin, *options)
            return median(service.probe("loads", cubin, 51)["kiln"])

        small, whole = load_seconds("--prune-globals"), load_seconds()
    yield Figure("Load of a CUB kernel, with --prune-globals", small, "without", whole)


def hit(harness: Harness) -> Iterator[Figure]:
    port, socket = free_port(), harness.scratch / "valkey"
    valkey: Arguments = [
        *(require("valkey-server"), "--bind", "127.0.0.1", "--port", port, "--unixsocket", socket),
        *("--save", "", "--dir", harness.scratch, "--loglevel", "nothing"),
    ]
    with running(valkey), harness.service() as service:
        wait_until(lambda: is_listening(port) and socket.exists(), "Valkey listens")
        for name, server, peer in (("TCP", service.url, port), ("Unix", service.socket, socket)):
            times = service.probe("hits", kernel_template("11kb"), 20_000, str(peer), server=server)
            work = f"Hit from the service, 11 KB, {name} socket"
            kiln, get = median(times["kiln"]), median(times["valkey"])
            yield Figure(work, kiln, "Valkey GET", get, at_most=1.5)


@contextmanager
def nginx_with(content: bytes, directory: Path) -> Iterator[str]:
    """Gives the address of the content, on an nginx that is tuned for static files."""
    port = free_port()
    temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (directory / "file").write_bytes(content)
    (directory / "nginx.conf").write_text(f"""
        daemon off; pid {directory}/pid; worker_processes {len(os.sched_getaffinity(0))};
        {"user root root;" if os.geteuid() == 0 else ""}
        events {{}}
        http {{
            {" ".join(f"{kind}_temp_path {directory};" for kind in temporary)}
            access_log off; sendfile on; tcp_nopush on;
            open_file_cache max=16; keepalive_requests 1000000000;
            server {{ listen 127.0.0.1:{port} reuseport; root {directory}; }}
        }}""")
    with running([require("nginx"), "-e", "stderr", "-c", directory / "nginx.conf"]):
        wait_until(lambda: is_listening(port), "nginx listens")
        yield f"http://127.0.0.1:{port}/file"


def request_rate(url: str) -> float:
    threads = max(1, min(len(os.sched_getaffinity(0)) // 2, 8))
    report = run([require("wrk"), "--threads", threads, "--connections", 64, "--duration", 2, url])
    rate = re.search(r"Requests/sec: *([\d.]+)", report)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"wrk met failures:\n{report}")
    return float(rate[1])


def fetch(harness: Harness) -> Iterator[Figure]:
    with harness.service() as service:
        path = "/v1/artifacts/" + service.kiln("compile", harness.kernel("11kb", 0), ARCH)
        with nginx_with(service.fetch(path), harness.directory()) as file:
            rounds = [(request_rate(service.url + path), request_rate(file)) for _ in range(3)]
    kiln, nginx = map(median, zip(*rounds, strict=True))
    work = "Fetch by handle, 11 KB, 64 connections"
    yield Figure(work, kiln, "nginx", nginx, "per second", at_least=0.8)


def busy(harness: Harness) -> Iterator[Figure]:
    with harness.service("--drain-timeout", "1s") as service:

        def percentile_99() -> float:
            return quantiles(service.probe("hits", kernel_template("11kb"), 20_000)["kiln"], n=100)[
                -1
            ]

        idle = percentile_99()
        workers = service.stat("workers")
        jobs = service.listing("slow", range(4 * workers))
        load: Arguments = [
            harness.programs / "kiln",
            "compile",
            "--list",
            jobs,
            "--jobs",
            4 * workers,
        ]
        with running(load, service.variables, subprocess.DEVNULL):
            wait_until(lambda: service.stat("running") == workers, "every worker is busy")
            loaded = percentile_99()
            if service.stat("queued") == 0:
                raise RuntimeError("the workers ran out of jobs")
    work = "Hit while every worker is busy, 99th percentile"
    yield Figure(work, loaded, "a hit when idle", idle, at_most=3)
