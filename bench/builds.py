"""Rows in which Kiln is a build's compiler."""

import shutil
from collections.abc import Iterator
from statistics import median

from bench.figures import Figure
from bench.harness import ARCH, ROOT, Harness, Service
from bench.processes import Arguments, Variables, require, run, seconds_of


def command(harness: Harness) -> Iterator[Figure]:
    nvcc = [require("ccache"), require("nvcc"), "-c"]
    with harness.service() as service:
        variables = service.variables | {"CCACHE_DIR": harness.directory()}
        for name, title in (("tiny", "tiny kernel"), ("cub", "CUB kernel")):
            job: Arguments = [harness.kernel(name, 0), ARCH, "-o", harness.scratch / "out"]
            both: list[Arguments] = [[harness.programs / "kiln", "compile", *job], [*nvcc, *job]]
            for arguments in both * 2:  # ccache does not cache a source that was just written.
                run(arguments, variables)
            service.wait_until_idle()
            rounds = [[seconds_of(arguments, variables) for arguments in both] for _ in range(101)]
            kiln, ccache = map(median, zip(*rounds, strict=True))
            work = f"Hit of kiln compile, whole process, {title}"
            yield Figure(work, kiln, "ccache over nvcc -c", ccache, at_most=1)


def build_new_checkout(
    harness: Harness, service: Service, project: str, more: Variables | None = None
) -> float:
    """The seconds that a build takes after its configuration. Host code goes through ccache."""
    checkout = harness.directory()
    for folder in ("examples", "bench/nvcc_project"):
        shutil.copytree(ROOT / folder, checkout / folder)
    variables = service.variables | {
        "CCACHE_DIR": harness.scratch / "ccache",
        "CCACHE_BASEDIR": checkout,
        "CMAKE_CXX_COMPILER_LAUNCHER": require("ccache"),
        "CMAKE_CUDA_COMPILER_LAUNCHER": require("ccache"),
        "CMAKE_PREFIX_PATH": harness.programs.parent,
        "CUDACXX": require("nvcc"),
        "KILN_PREFIX_MAP": f"{checkout}=/src",
        **(more or {}),
    }
    run([require("cmake"), "-GNinja", "-S", project, "-B", "build"], variables, checkout)
    return seconds_of([require("ninja"), "-C", checkout / "build"], variables)


def cmake(harness: Harness) -> Iterator[Figure]:
    with harness.service() as service:
        projects = ("examples/cmake_project", "bench/nvcc_project")
        first, *later = [
            [build_new_checkout(harness, service, project) for project in projects]
            for _ in range(8)
        ]
        if service.stat("compiles") != 100:
            raise RuntimeError(f"{service.stat('compiles')} compiles, for 100 cubins")
    work = "CMake, 50 kernels, 2 architectures"
    yield Figure(f"{work}, first build", first[0], "nvcc with ccache", first[1])
    kiln, nvcc = map(median, zip(*later, strict=True))
    yield Figure(f"{work}, new checkout", kiln, "nvcc with ccache", nvcc, at_most=1)
