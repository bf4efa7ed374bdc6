#pragma once

#include <span>

#include "client/nvcc/whole/trace_file.hpp"

namespace kiln::nvcc {

enum class ProgramKind : std::uint8_t {
  kiln,    ///< It stands in for a step, and notes what that read as process 0.
  step,    ///< Process 0.
  nvidia,  ///< nvcc and its tools.
  shell,
  driver,    ///< GCC's, and the assembler.
  compiler,  ///< cc1 or cc1plus, which GCC's driver runs.
};

constexpr bool is_host(ProgramKind kind) {
  return kind == ProgramKind::driver || kind == ProgramKind::compiler;
}

/// The kind of each process of a trace, by its number.
///
/// The recorder sees only calls to libc. So this fails unless each program is one that is known to
/// find out nothing in other ways, with its options, and unless every program that was started
/// also recorded itself.
Result<std::vector<ProgramKind>> check_programs(std::span<const TracedCall> calls);

}  // namespace kiln::nvcc
