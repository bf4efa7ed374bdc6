"""Calls NVRTC and nvJitLink with odd spellings of options and odd names, and prints all that it
sees: one line for each program, so that a run under `kiln run` can be compared with a bare one.

usage: odd_calls.py MAJOR SEED COUNT, in an empty directory

With a seed of CHOSEN, the programs are those that once went wrong.
"""

import ctypes
import hashlib
import os
import random
import re
import sys
from pathlib import Path

HERE = os.getcwd()
FILES = {
    "inc/v.h": "#define V 1\n",
    "other/v.h": "#define V 2\n",
    "my sdk/v.h": "#define V 3\n",
    "a=b,c/v.h": "#define V 4\n",
    " inc/v.h": "#define V 5\n",
    "inc /v.h": "#define V 6\n",
    "inc/once.h": "#pragma once\nstruct Once {};\n#define ONCE 1\n",
    "inc/outer.h": '#include "once.h"\n',
    "inc/warns.h": "__device__ void warns() { int spare; }\n",
    "pre.h": "#undef W\n#define W 7\n",
    "self.cu": "#define SELF 2\n",
    "inc/self.cu": "#define SELF 3\n",
}
DIRECTORIES = ["inc", "other", "my sdk", "a=b,c", "./inc/", "inc/../other", "link", "absent"]
DIRECTORIES += [HERE + "/inc", "."]
PROGRAMS = ["k.cu", "self.cu", "./self.cu", "inc/self.cu", HERE + "/self.cu", "gone/self.cu"]
PROGRAMS += ["", None, "agent", "<string>", "my kernel.cu", "kérnel.cu", "inc//k.cu", "../k.cu"]
PROGRAMS += ["a%b.cu", 'q"uote.cu', "inc/", "C:\\src\\k.cu", "/k.cu", "inc/once.h"]
HEADERS = {
    "#pragma once\nstruct Once {};\n#define ONCE 2\n": [
        *("once.h", "inc/once.h", "./inc/once.h", "link/once.h", HERE + "/inc/once.h")
    ],
    "#undef W\n#define W 8\n": ["pre.h", "./pre.h", HERE + "/pre.h"],
    "#define V 9\n": ["v.h", "inc/v.h", "k.cu"],
    '#include "outer.h"\n': ["inc/memory.h", "memory.h"],
}
INCLUDES = ["<v.h>", '"v.h"', '"inc/v.h"', '"inc/once.h"', '"inc/outer.h"', "<once.h>", "<outer.h>"]
INCLUDES += ['"link/once.h"', '"inc/memory.h"', '"inc/warns.h"', f'"{HERE}/inc/once.h"']
SELF = ['"self.cu"', "<self.cu>", '"inc/self.cu"', '"./self.cu"', '"gone/self.cu"', "__FILE__"]
BODY = """
#define TEXT(...) #__VA_ARGS__
#define SHOW(x) TEXT(x)
__device__ char shown[] = SHOW(V W ONCE SELF __cplusplus);
extern "C" __global__ void k(float* p) { p[0] = p[1] / p[2] + p[3] * sqrtf(p[4]); }
"""
# The long name, the short one, and values.
OPTIONS = [
    ("define-macro", "D", ["W", "W=", "W=1 2", "W=1,2", 'W="a b"', "W(x)=x", "W=-DV", "=W", "1W"]),
    ("undefine-macro", "U", ["W", "V", "W=1"]),
    ("include-path", "I", DIRECTORIES),
    ("pre-include", "include", ["pre.h", "./pre.h", HERE + "/pre.h", "v.h", "absent.h", "k.cu"]),
    ("gpu-architecture", "arch", ["sm_90", "compute_80", "sm_90a", "SM_90", "90", "native"]),
    ("std", "std", ["c++11", "c++20", "C++17", "c++99"]),
    ("ftz", "ftz", ["true", "false", "1"]),
    ("prec-div", "prec-div", ["true", "false"]),
    ("fmad", "fmad", ["true", "false"]),
    ("relocatable-device-code", "rdc", ["true", "false"]),
    ("maxrregcount", "maxrregcount", ["32", "64", "x"]),
    ("ptxas-options", "Xptxas", ["-O1", "-O1 -O2", "-w", "--nothing", "-warn-double-usage"]),
    ("diag-suppress", "diag-suppress", ["177", "177,550"]),
    ("diag-error", "diag-error", ["177"]),
    ("dopt", "dopt", ["on"]),
    ("pch-dir", "pch-dir", ["absent", "inc"]),
    ("pch-verbose", "pch-verbose", ["maybe", "false"]),
    ("device-c", "dc", []),
    ("device-w", "dw", []),
    ("use_fast_math", "use_fast_math", []),
    ("disable-warnings", "w", []),
    ("generate-line-info", "lineinfo", []),
    ("device-debug", "G", []),
    ("dlink-time-opt", "dlto", []),
    ("extensible-whole-program", "ewp", []),
    ("restrict", "restrict", []),
    ("no-source-include", "no-source-include", []),
    ("no-cache", "no-cache", []),
    ("unheard-of", "unheard-of", []),
]
LINK_OPTIONS = [
    ("ftz", "ftz", ["1", "0", "true"]),
    ("fmad", "fma", ["0", "false", "01"]),
    ("prec-div", "prec-div", ["0", "1"]),
    ("maxrregcount", "maxrregcount", ["32", "064"]),
    ("gpu-architecture", "arch", ["sm_90", "sm_90a", "90"]),
    ("ptxas-options", "Xptxas", ["-O1", "-O1 -w"]),
    ("kernels-used", "kernels-used", ["k"]),
    *((name, name, []) for name in ("O0", "O3", "lto", "dlto", "ptx", "g", "G", "lineinfo")),
]
BLANKS = [" ", "  ", "\t", "\n", "\r\n"]


class Chance(random.Random):
    def one_in(self, count):
        return self.randrange(count) == 0

    def some(self, choices, most):
        return self.choices(choices, k=self.randint(0, most))

    def padded(self, word):
        before, after = (self.choice(BLANKS) if self.one_in(16) else "" for _ in range(2))
        return before + word + after

    def spelled(self, option, usual):
        long, short, values = option
        name = self.choice(usual(long, short) * 12 + [f"-{long}", f"--{short}"])
        if not values:
            return [self.padded(name + ("=true" if self.one_in(20) else ""))]
        value = self.padded(self.choice(values))
        joins = ["="] * 20 + [" ", "", None] + (["", "", None] * 3 if len(short) == 1 else [])
        join = self.choice(joins)
        return [self.padded(name), value] if join is None else [self.padded(name + join + value)]

    def compile(self):
        words = ["-arch=sm_90"] if not self.one_in(4) else []
        for option in self.some(OPTIONS[2:3], 2) + self.some(OPTIONS, 3):
            words += self.spelled(option, lambda long, short: [f"--{long}", f"-{short}"])
        words += ["-lineinfo"] if self.one_in(10) else []
        includes = "".join(
            f"#if __has_include({name})\n#include {name}\n#endif\n"
            for name in self.some(INCLUDES, 3) + (self.some(SELF, 1) if self.one_in(3) else [])
        )
        mistake = self.choice(["#include <absent.h>\n", "#warning mind\n", *[""] * 10])
        return {
            "source": f"#ifdef AGAIN\n#define SELF 1\n#else\n#define AGAIN\n"
            f"{includes}{mistake}{BODY}#endif\n",
            "options": words,
            "name": self.choice(PROGRAMS),
            "headers": [(self.choice(HEADERS[text]), text) for text in self.some(list(HEADERS), 2)],
            "expressions": self.some(["k", "&k", " k ", "&shown", "(k)"], 2),
        }

    def link(self):
        words = ["-arch=sm_90", "-lto"][: self.choice([1, 2, 2, 2])]
        for option in self.some(LINK_OPTIONS, 2):
            words += self.spelled(option, lambda _, short: [f"-{short}"])
        return {"options": words, "name": self.choice(PROGRAMS), "kind": self.choice([1, 2, 3, 3])}


def known():
    source = "#include <v.h>\n" + BODY
    for words in (["-Iinc "], ["-Iinc\n"], ["-I", " inc"], ["-I= inc"], ["-Iinc", "-dc", "-dw"]):
        yield {"source": source, "options": [*words, "-Iother"]}
    itself = (
        f'#ifdef AGAIN\n#define SELF 1\n#else\n#define AGAIN\n#include "self.cu"\n{BODY}#endif\n'
    )
    yield {"source": itself, "name": "self.cu"}
    once, pre = list(HEADERS)[:2]
    source = '#include "inc/once.h"\n#include "inc/outer.h"\n' + BODY
    yield {"source": source, "headers": [("inc/once.h", once)]}
    source = '#include "inc/once.h"\n#include "alias.h"\n' + BODY
    yield {"source": source, "headers": [("inc/once.h", once)]}
    yield {
        "source": BODY,
        "options": [f"-include={HERE}/pre.h"],
        "headers": [(f"{HERE}/pre.h", pre)],
    }


def repeats():
    yield {"source": BODY, "options": ["-ftz=false", "-ftz=true", "-fmad=true", "-fmad=false"]}


CHOSEN = {"known": known, "repeats": repeats}


def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def fetch(library, handle, getter):
    size = ctypes.c_size_t()
    if getattr(library, getter + "Size")(handle, ctypes.byref(size)) or not size.value:
        return b""
    room = ctypes.create_string_buffer(size.value)
    getattr(library, getter)(handle, room)
    return room.raw


def digest(data):
    return hashlib.sha256(data).hexdigest()[:12] if data else ""


def compile_program(source, options=(), name="k.cu", headers=(), expressions=()):
    program = ctypes.c_void_p()
    names, texts = ([header[part] for header in headers] for part in (0, 1))
    status = NVRTC.nvrtcCreateProgram(
        ctypes.byref(program),
        source.encode(),
        None if name is None else name.encode(),
        len(headers),
        strings(texts),
        strings(names),
    )
    if status:
        return [status], {}
    for expression in expressions:
        NVRTC.nvrtcAddNameExpression(program, expression.encode())
    seen = [NVRTC.nvrtcCompileProgram(program, len(options), strings(options))]
    seen.append(fetch(NVRTC, program, "nvrtcGetProgramLog"))
    code = {what: fetch(NVRTC, program, "nvrtcGet" + what) for what in ("PTX", "CUBIN", "LTOIR")}
    for expression in expressions if seen[0] == 0 else ():
        lowered = ctypes.c_char_p()
        NVRTC.nvrtcGetLoweredName(program, expression.encode(), ctypes.byref(lowered))
        seen.append(lowered.value)
    NVRTC.nvrtcDestroyProgram(ctypes.byref(program))
    return seen, code


def link(kind, code, options, name):
    handle = ctypes.c_void_p()
    seen = [JITLINK.nvJitLinkCreate(ctypes.byref(handle), len(options), strings(options))]
    if seen == [0]:
        size, label = ctypes.c_size_t(len(code)), (name or "").encode()
        seen.append(JITLINK.nvJitLinkAddData(handle, kind, code, size, label))
    if seen == [0, 0]:
        seen.append(JITLINK.nvJitLinkComplete(handle))
    if seen == [0, 0, 0]:
        seen += [digest(fetch(JITLINK, handle, "nvJitLinkGetLinked" + w)) for w in ("Cubin", "Ptx")]
    if seen[0] == 0:
        seen.append(fetch(JITLINK, handle, "nvJitLinkGetErrorLog"))
        JITLINK.nvJitLinkDestroy(ctypes.byref(handle))
    return seen


def comparable(code):
    """All of it, but for the names and times of files, which Kiln says that it changes."""
    if code["LTOIR"]:
        return [link(3, code["LTOIR"], ["-arch=sm_90a", "-lto"], "")[:3]]
    if b"\t.file\t" in code["PTX"]:
        text = re.sub(rb"\t\.(file|loc)\t.*", b"", code["PTX"].split(b"\t.section\t.debug")[0])
        return [digest(text), bool(code["CUBIN"])]
    return [digest(code["PTX"]), digest(code["CUBIN"])]


def run(call):
    if "source" not in call:
        options = ["-arch=sm_90", "-dlto" if call["kind"] == 3 else "-dc"]
        what = {1: "CUBIN", 2: "PTX", 3: "LTOIR"}[call["kind"]]
        source = '#line 1 "unit.cu"\n' + BODY
        return link(code=compile_program(source, options, "/kiln/source/k.cu")[1][what], **call)
    seen, code = compile_program(**call)
    return seen + (comparable(code) if code else [])


def main(seed, count):
    for path, text in FILES.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)
    if not os.path.exists("link"):
        os.symlink("inc", "link")
        os.symlink("inc/once.h", "alias.h")
    chances = (Chance(f"{seed} {number}") for number in range(int(count)))
    calls = (chance.link() if chance.one_in(6) else chance.compile() for chance in chances)
    compile_program(BODY, ["-dc", "-dc", "-rdc=true"])  # Warms the real library, also under Kiln.
    for call in CHOSEN[seed]() if seed in CHOSEN else calls:
        # Each in a process of its own: the libraries carry state over, and some errors crash them.
        if os.fork() == 0:
            print(ascii(run(call)), end="", flush=True)
            os._exit(0)
        shown = ascii(call).replace(ascii(BODY)[1:-1], "...")
        print(" and status", os.wait()[1], "from", shown, flush=True)


NVRTC = ctypes.CDLL(f"libnvrtc.so.{sys.argv[1]}")
JITLINK = ctypes.CDLL(f"libnvJitLink.so.{sys.argv[1]}")
if not hasattr(JITLINK, "nvJitLinkCreate"):  # Before 12.3, every name has a version.
    getters = [f"Get{w}{s}" for w in ("LinkedCubin", "LinkedPtx", "ErrorLog") for s in ("", "Size")]
    for call in ["Create", "AddData", "Complete", "Destroy", *getters]:
        setattr(JITLINK, f"nvJitLink{call}", getattr(JITLINK, f"__nvJitLink{call}_12_0"))
main(*sys.argv[2:])
