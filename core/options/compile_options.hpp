#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/architecture.hpp"

namespace kiln {

/// NVRTC's options in one form, whichever way they were spelled.
struct CompileOptions {
  std::vector<Architecture> architectures;  ///< Without repeats.
  std::vector<std::string> macros;          ///< "-DX=1" and "-UX", in order.
  std::vector<std::string> include_directories;
  std::vector<std::string> pre_includes;
  /// All the rest as "--long-name" or "--long-name=value". Sorted, except that options which can
  /// override one another keep their order. Unknown ones come last, as written, for NVRTC to judge.
  std::vector<std::string> flags;
  std::vector<std::string> dropped;  ///< Options that Kiln ignores, spelled like `flags`.

  /// `name` is a long one with its dashes, such as "--device-debug".
  bool has(std::string_view name) const;
  /// Whether the output holds the paths of its source files.
  bool records_paths() const { return has("--device-debug") || has("--generate-line-info"); }
};

/// Drops the options for NVRTC's own caches and headers, and refuses options that write files.
Result<CompileOptions> parse_compile_options(std::span<const std::string> words);
std::vector<std::string> to_words(const CompileOptions& options);

/// Whether the words choose a target, as NVRTC or nvJitLink takes one. Quicker than parsing them.
bool names_architecture(std::span<const std::string> words);
/// Whether NVRTC itself is sure to read the words as `parse_compile_options` does, which also takes
/// spellings that NVRTC refuses or warns of.
bool is_spelled_for_nvrtc(std::span<const std::string> words);
/// Whether `word` is an option whose value is the next word, as in `-I dir`.
bool compile_option_takes_next(std::string_view word);

}  // namespace kiln
