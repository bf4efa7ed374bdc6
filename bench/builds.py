"""Rows in which Kiln is a build's compiler."""

import shutil
from collections.abc import Iterator
from statistics import median

from bench.figures import Figure
from bench.processes import Words, need, run, seconds_of
from bench.rig import ARCH, ROOT, Rig, Service


def command(rig: Rig) -> Iterator[Figure]:
    nvcc = [need("ccache"), need("nvcc"), "-c"]
    with rig.service() as service:
        variables = service.variables | {"CCACHE_DIR": rig.directory()}
        for name, title in (("tiny", "tiny kernel"), ("cub", "CUB kernel")):
            job: Words = [rig.kernel(name, 0), ARCH, "-o", rig.scratch / "out"]
            both: list[Words] = [[rig.programs / "kiln", "compile", *job], [*nvcc, *job]]
            for words in both * 2:  # ccache distrusts a source that is as new as its compile.
                run(words, variables)
            service.settle()
            rounds = [[seconds_of(words, variables) for words in both] for _ in range(101)]
            kiln, ccache = map(median, zip(*rounds, strict=True))
            work = f"Hit of kiln compile, whole process, {title}"
            yield Figure(work, kiln, "ccache over nvcc -c", ccache, at_most=1)


def build_new_checkout(rig: Rig, service: Service, project: str) -> float:
    """The seconds that a build takes after its configuration. Host code goes through ccache."""
    checkout = rig.directory()
    for folder in ("examples", "bench/nvcc_project"):
        shutil.copytree(ROOT / folder, checkout / folder)
    variables = service.variables | {
        "CCACHE_DIR": rig.scratch / "ccache",
        "CCACHE_BASEDIR": checkout,
        "CMAKE_CXX_COMPILER_LAUNCHER": need("ccache"),
        "CMAKE_CUDA_COMPILER_LAUNCHER": need("ccache"),
        "CMAKE_PREFIX_PATH": rig.programs.parent,
        "CUDACXX": need("nvcc"),
    }
    run([need("cmake"), "-GNinja", "-S", project, "-B", "build"], variables, checkout)
    return seconds_of([need("ninja"), "-C", checkout / "build"], variables)


def cmake(rig: Rig) -> Iterator[Figure]:
    with rig.service() as service:
        for when in ("first build", "new checkout"):
            kiln = build_new_checkout(rig, service, "examples/cmake_project")
            nvcc = build_new_checkout(rig, service, "bench/nvcc_project")
            if service.stat("compiles") != 100:
                raise RuntimeError(f"{service.stat('compiles')} compiles, for 100 cubins")
            work = f"CMake, 50 kernels, 2 architectures, {when}"
            yield Figure(work, kiln, "nvcc with ccache", nvcc)
