#pragma once

#include <array>

namespace kiln::dropin {

/// The variables by which NVRTC and nvJitLink, 12.1 to 13.5, change their code or log. A job sees
/// none of them, so if one is set, the program's own library does the work. A test watches what
/// the libraries read.
constexpr auto library_variables = std::to_array<const char*>({
    "AS_SECURE_LOG_FILE",
    "CAN_FINALIZE_DEBUG",
    "DUMP_KNOBS_TO_FILE",
    "EDG_BASE",
    "EDG_MODULES_PATH",
    "FINALIZER_CUBIE",
    "FINALIZER_USE_LEGACY_ELF_BUILDER",
    "LIBNVVM_NVVM_VERSION",
    "LLVM_OVERRIDE_PRODUCER",
    "NVJITLINK_TRACE_MESSAGES",
    "NVRTCWIZ",
    "NVRTC_APPEND_FLAGS",
    "NVVM_IR_VER_CHK",
    "NV_NVVM_VERSION",
});

}  // namespace kiln::dropin
