"""An ordinary CuPy program that has to compile more than 60 kernels. It knows nothing of Kiln.

CuPy's cache and the driver's start empty, unless an argument names a directory that keeps them.
Prints one JSON object: the number of `kernels`, the `seconds` from the first operation to the last
result, and a `digest` of all results.
"""

import hashlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

UNARY = ["sin", "cos", "exp", "log1p", "sqrt", "tanh", "floor", "square"]
BINARY = ["add", "multiply", "subtract", "maximum", "greater"]
REDUCTIONS = ["sum", "max", "argmin", "mean"]

SCALE = """
template <class T> __global__ void scale(T* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= T(3);
}
"""


def results(cp: Any) -> Iterator[Any]:
    for dtype in ["float16", "float32", "float64"]:
        x = (cp.arange(4096) % 97).astype(dtype).reshape(64, 64) / 97
        y = x.T.copy()
        for name in UNARY:
            yield getattr(cp, name)(x)
        for name in BINARY:
            yield getattr(cp, name)(x, y)
        for name in REDUCTIONS:
            yield getattr(cp, name)(x, axis=0)
        yield cp.where(x > y, x, y)
        yield cp.cumsum(x, axis=1)

    yield cp.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "gap_squared")(x, y)
    length = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "l2_length")
    yield length(x, axis=0)
    module = cp.RawModule(code=SCALE, name_expressions=["scale<double>"])
    module.get_function("scale<double>")((16,), (256,), (y, cp.int32(y.size)))
    yield y


def main() -> None:
    with tempfile.TemporaryDirectory() as empty:
        caches = sys.argv[1] if len(sys.argv) > 1 else empty
        os.environ["CUPY_CACHE_DIR"] = f"{caches}/cupy"
        os.environ["CUDA_CACHE_PATH"] = f"{caches}/driver"
        import cupy

        # No compiler can make imports or the GPU's start faster. CuPy puts off some of its imports,
        # SciPy among them, until an attribute of a lazy module is read.
        for module in list(sys.modules.values()):
            hasattr(module, "__file__")
        cupy.empty(1)
        digest = hashlib.sha256()
        start = time.perf_counter()
        for result in results(cupy):
            digest.update(result.get().tobytes())
        seconds = time.perf_counter() - start
        kernels = len(list(Path(caches, "cupy").glob("*.cubin")))
    print(json.dumps({"kernels": kernels, "seconds": seconds, "digest": digest.hexdigest()}))


if __name__ == "__main__":
    main()
