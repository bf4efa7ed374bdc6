#pragma once

// How libkiln-run.so hands nvcc, and nvcc's steps, over to the `kiln` command.

namespace kiln::nvcc {

/// `kiln --in-place-of FILE ARGUMENT0 ARGUMENT...` stands for the program in FILE.
constexpr const char* handover_flag = "--in-place-of";

/// Unset: an nvcc is handed over. `no_context`: nothing is. Otherwise it holds a `StepContext`, and
/// steps are handed over.
constexpr const char* context_variable = "KILN_NVCC_STEPS";
constexpr const char* no_context = "off";

}  // namespace kiln::nvcc
