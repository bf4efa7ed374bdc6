#pragma once

// Turns what nvJitLink says, or fails to say, into an error that names the cause.

#include <string>
#include <vector>

#include "linker/unit_inspector.hpp"

namespace kiln {

/// The symbols that the log says are missing. With LTO that is only the first.
std::vector<std::string> undefined_in_log(std::string_view log);

/// Whether the symbol looks like one of the device runtime, libcudadevrt.a.
bool is_in_device_runtime(std::string_view symbol);

Error undefined_symbols(std::vector<std::string> symbols, const UnitInspector& inspector);
Error duplicate_symbols(const std::vector<std::string>& symbols, const UnitInspector& inspector);

/// Why an attempt failed.
Error diagnose(const LinkAttempt& attempt, const UnitInspector& inspector, Version nvjitlink);

}  // namespace kiln
