#pragma once

// A failed job's error is stored, and serves callers of every kind. So the next step for a user of
// the `kiln` command is added here, after the answer.

#include "client/cli/words.hpp"

namespace kiln::cli {

/// `options` are those that were meant for NVRTC, and `toolkit` is the value of --toolkit.
Error with_compile_advice(const Error& error, const Words& options, const std::string& toolkit);
/// The same for `kiln link`, and the options that were meant for nvJitLink.
Error with_link_advice(const Error& error, const Words& options, const std::string& toolkit);

}  // namespace kiln::cli
