"""Runs a few lines of a test as a program that calls NVRTC and nvJitLink through ctypes. Each call
prints all that it sees, so that two runs can be compared.

usage: plain_calls.py CODE [ARGUMENT...]
"""

import ctypes
import hashlib
import os
import select
import socket
import subprocess
import sys
from types import SimpleNamespace

CUBIN, LTOIR = 1, 3


def kernel(number=0):
    return f'extern "C" __global__ void k(float* p) {{ *p /= p[1] + {number}; }}'


def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def fetch(find, handle, getter):
    size = ctypes.c_size_t()
    if find(getter + "Size")(handle, ctypes.byref(size)) or not size.value:
        return b""
    room = ctypes.create_string_buffer(size.value)
    find(getter)(handle, room)
    return room.raw


def build(nvrtc, source, *options, name="k.cu"):
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), name.encode(), 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, len(options), strings(options))
    log, ptx, cubin, ltoir = (
        fetch(nvrtc.__getitem__, program, "nvrtcGet" + what)
        for what in ("ProgramLog", "PTX", "CUBIN", "LTOIR")
    )
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    print(status, log, ptx, hashlib.sha256(cubin).hexdigest(), flush=True)
    return SimpleNamespace(status=status, log=log, ptx=ptx, cubin=cubin, ltoir=ltoir)


def link(linker, kind, code, *options):
    """Gives the status of the first call that fails."""

    def find(name):  # An early nvJitLink has only the second.
        return getattr(linker, name, None) or linker[f"__{name}_12_0"]

    handle, words = ctypes.c_void_p(), strings(["-arch=sm_90", *options])
    status = (
        find("nvJitLinkCreate")(ctypes.byref(handle), len(words), words)
        or find("nvJitLinkAddData")(handle, kind, code, ctypes.c_size_t(len(code)), b"part")
        or find("nvJitLinkComplete")(handle)
    )
    cubin = b"" if status else fetch(find, handle, "nvJitLinkGetLinkedCubin")
    print(status, hashlib.sha256(cubin).hexdigest(), flush=True)
    return status


modules = {module.__name__: module for module in (os, select, socket, subprocess)}
names = {**globals(), **modules, "CDLL": ctypes.CDLL, "args": sys.argv[2:]}
exec(sys.argv[1], names)  # noqa: S102
