#pragma once

#include "client/cli/words.hpp"

namespace kiln::cli {

/// If `kiln compile` failed on what only nvcc takes, adds to the message that `kiln nvcc` does.
/// `options` are those that were meant for NVRTC.
Error with_nvcc_advice(Error error, const Words& options);

}  // namespace kiln::cli
