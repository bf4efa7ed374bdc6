#pragma once

#include <nvrtc.h>

// CUDA 12's names for the getters of LTO-IR.
extern "C" {
nvrtcResult nvrtcGetNVVMSize(nvrtcProgram program, size_t* size);
nvrtcResult nvrtcGetNVVM(nvrtcProgram program, char* bytes);
}
