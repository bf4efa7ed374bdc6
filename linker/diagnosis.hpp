#pragma once

// Turns what nvJitLink says, or fails to say, into an error that names the cause.

#include <span>
#include <string>
#include <vector>

#include "linker/survey.hpp"

namespace kiln {

/// The symbols that the log says are missing. With LTO that is only the first.
std::vector<std::string> undefined_in_log(std::string_view log);

/// Whether libcudadevrt.a is where to look for the symbol.
bool is_in_device_runtime(std::string_view symbol);

Error undefined_symbols(std::vector<std::string> symbols, std::span<const Piece> pieces,
                        const Survey& survey);
Error duplicate_symbols(const std::vector<std::string>& symbols, std::span<const Piece> pieces,
                        const Survey& survey);

/// Why an attempt failed.
Error diagnose(const LinkAttempt& attempt, std::span<const Piece> pieces, const Survey& survey,
               Version nvjitlink);

}  // namespace kiln
