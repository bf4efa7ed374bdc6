"""Run-time compiles of the framework that the argument names, on a GPU. Prints their results."""

import sys


def cupy():
    import cupy as cp

    x = cp.arange(8, dtype="float32")
    print(cp.sin(x), (x * x).sum(), cp.sort(-x))

    @cp.fuse()
    def fused(a):
        return a * a + 1

    print(fused(x))
    code = """
        __global__ void child(float* x) { x[threadIdx.x] += 1; }
        extern "C" __global__ void parent(float* x) { child<<<1, 8>>>(x); }"""
    try:
        cp.RawKernel(code, "parent", options=("-dc",))((1,), (1,), (x,))
    except RuntimeError as error:  # The toolkit may lack the device runtime.
        print(error)
    print(x)


def torch():
    import torch

    x = torch.linspace(0.1, 0.9, 8, device="cuda")
    for function in [torch.special.i1, torch.special.erfcx]:
        print(function(x).tolist())
    code = "template <typename T> T blend(T a, T b, T weight) { return a + weight * (b - a); }"
    print(torch.cuda.jiterator._create_jit_fn(code, weight=0.25)(x, x * 3).tolist())


def cuda_core():
    import numpy as np
    from cuda import core

    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    sources = [
        '__device__ int twice(int);\nextern "C" __global__ void k(int* p) { *p = twice(*p); }',
        "__device__ int twice(int x) { return 2 * x; }",
    ]
    memory = core.LegacyPinnedMemoryResource().allocate(4)
    number = np.from_dlpack(memory).view(np.int32)
    number[0] = 3
    for kind in ["cubin", "ptx", "ltoir"]:
        common = {"arch": f"sm_{device.arch}", "link_time_optimization": kind == "ltoir" or None}
        options = core.ProgramOptions(relocatable_device_code=True, **common)
        parts = [core.Program(text, "c++", options).compile(kind) for text in sources]
        linked = core.Linker(*parts, options=core.LinkerOptions(**common)).link("cubin")
        core.launch(stream, core.LaunchConfig(grid=1, block=1), linked.get_kernel("k"), memory)
        stream.sync()
        print(kind, number[0])


def numba_cuda():
    import numpy as np

    np.row_stack = np.vstack  # numba-cuda 0.30 looks for it, and NumPy 2.5 no longer has it.
    from numba import cuda

    source = cuda.CUSource(
        'extern "C" __device__ int twice(float* result, float x) { *result = 2 * x; return 0; }'
    )
    twice = cuda.declare_device("twice", "float32(float32)", link=source)

    @cuda.jit
    def plain(x):
        x[cuda.grid(1)] += 1

    @cuda.jit
    def linked(x):
        x[cuda.grid(1)] = twice(x[cuda.grid(1)])

    x = cuda.to_device(np.arange(8, dtype=np.float32))
    plain[1, 8](x)
    linked[1, 8](x)
    print(x.copy_to_host())


globals()[sys.argv[1]]()
