"""Triples four numbers on the GPU, with a kernel that the framework builds through nvcc."""

import sys

KERNEL = 'extern "C" __global__ void triple(float* x) { x[threadIdx.x] *= 3; }\n'


def with_torch():
    import torch
    from torch.utils.cpp_extension import load_inline

    launch = "void launch(long address) { triple<<<1, 4>>>((float*)address); }"
    module = load_inline(
        "triple",
        cpp_sources="void launch(long address);",
        cuda_sources=KERNEL + launch,
        functions=["launch"],
    )
    x = torch.arange(4.0, device="cuda")
    module.launch(x.data_ptr())
    return x.tolist()


def with_cupy():
    import cupy

    x = cupy.arange(4, dtype="float32")
    cupy.RawKernel(KERNEL, "triple", backend="nvcc")((1,), (4,), (x,))
    return x.tolist()


print({"torch": with_torch, "cupy": with_cupy}[sys.argv[1]]())
