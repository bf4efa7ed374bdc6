"""An ordinary user of cuda-bindings. It prints all that it sees, so that runs can be compared."""

import hashlib
from pathlib import Path

from cuda.bindings import nvjitlink, nvrtc
from cuda.pathfinder import load_nvidia_dynamic_lib

CALLER = b'__device__ int twice(int);\nextern "C" __global__ void k(int* p) { *p = twice(*p); }'
CALLEE = b"__device__ int twice(int x) { return 2 * x; }"


def fetch(program, what):
    _, size = getattr(nvrtc, f"nvrtcGet{what}Size")(program)
    room = bytearray(size)
    getattr(nvrtc, f"nvrtcGet{what}")(program, room)
    return bytes(room)


def build(source, *options, name=None):
    _, program = nvrtc.nvrtcCreateProgram(source, b"k.cu", 0, [], [])
    if name:
        nvrtc.nvrtcAddNameExpression(program, name)
    print(nvrtc.nvrtcCompileProgram(program, len(options), list(options)))
    print(fetch(program, "ProgramLog"), fetch(program, "PTX"))
    print(hashlib.sha256(fetch(program, "CUBIN")).hexdigest())
    if name:
        print(nvrtc.nvrtcGetLoweredName(program, name))
    ltoir = fetch(program, "LTOIR")
    nvrtc.nvrtcDestroyProgram(program)
    return ltoir


def link(*parts):
    handle = nvjitlink.create(2, ["-arch=sm_90", "-lto"])
    try:
        for part in parts:
            nvjitlink.add_data(handle, nvjitlink.InputType.LTOIR, part, len(part), "part")
        nvjitlink.complete(handle)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(handle))
        nvjitlink.get_linked_cubin(handle, cubin)
        print(hashlib.sha256(cubin).hexdigest())
    except nvjitlink.nvJitLinkError as error:
        print(error)
    nvjitlink.destroy(handle)


print(nvrtc.nvrtcVersion(), nvrtc.nvrtcGetSupportedArchs(), nvjitlink.version())
# This is how CuPy finds the toolkit.
toolkit = Path(load_nvidia_dynamic_lib("nvrtc").abs_path).resolve().parent.parent
print((toolkit / "include/nvrtc.h").resolve(strict=True))

build(b"template <int N> __global__ void f(int* p) { *p = N; }", b"-arch=sm_90", name=b"f<3>")
build(b"__global__ void k() { oops; }", b"-arch=sm_90")
build(CALLEE, b"--no-such-option")
caller = build(CALLER, b"-arch=sm_90", b"-dlto")
link(caller, build(CALLEE, b"-arch=sm_90", b"-dlto"))
link(caller)
