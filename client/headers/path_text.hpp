#pragma once

// Paths inside other text, as both NVRTC's compiles and nvcc's steps rename them.

#include <cctype>
#include <ranges>
#include <string_view>

#include "core/base/text.hpp"
#include "kiln/result.hpp"

namespace kiln {

struct PrefixPair {
  std::string_view old_name;
  std::string_view new_name;
};

/// Reads "OLD=NEW". The result points into `pair`.
inline Result<PrefixPair> parse_prefix_pair(std::string_view pair) {
  const std::size_t equals = pair.rfind('=');
  if (equals == std::string_view::npos || equals == 0) {
    return Error{ErrorCode::bad_option,
                 fmt::format("the prefix map {} is not OLD=NEW", quote(pair))};
  }
  return PrefixPair{pair.substr(0, equals), pair.substr(equals + 1)};
}

/// In a log, a path can start only after a character for which this is false.
inline bool can_be_in_a_path(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || contains(std::string_view{"/._-"}, c);
}

/// Whether a path can start after `before`: as a word, joined to an option such as -I, or after a
/// terminal's escape sequence such as ESC [ 01 m.
inline bool starts_path(std::string_view before) {
  const auto last_gap = std::ranges::find_if_not(std::views::reverse(before), can_be_in_a_path);
  const std::string_view word{last_gap.base(), before.end()};
  if (word.empty() || (word.starts_with('-') && !contains(word, '/'))) return true;
  before.remove_suffix(1);
  return before.substr(0, before.find_last_not_of("0123456789;") + 1).ends_with("\x1b[");
}

}  // namespace kiln
