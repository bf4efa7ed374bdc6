#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/architecture.hpp"

namespace kiln {

/// nvJitLink's options in one form, whichever way they were spelled.
struct LinkOptions {
  std::vector<Architecture> architectures;  ///< Without repeats.
  bool lto = false;
  bool ptx = false;
  bool relocatable = false;
  bool optimize_unused_variables = false;
  std::vector<std::string> kernels_used;
  std::vector<std::string> variables_used;
  /// All the rest as nvJitLink spells them. Sorted, each with its last value, except that those
  /// for ptxas and NVVM keep their order. Unknown ones come last, for nvJitLink to judge.
  std::vector<std::string> flags;
};

/// Takes one dash or two, a value after `=` or as the next word, and nvcc's names.
Result<LinkOptions> parse_link_options(std::span<const std::string> words);

/// Whether nvJitLink itself is sure to read the words as `parse_link_options` does, which also
/// takes spellings that nvJitLink refuses.
bool is_spelled_for_nvjitlink(std::span<const std::string> words);

/// Whether `word` is an option whose value is the next word, as in `-arch sm_90`.
bool link_option_takes_next(std::string_view word);

}  // namespace kiln
