#pragma once

// The grammar that NVRTC's and nvJitLink's options share: one dash or two, a name from a table,
// and a value after `=` or in the next word. It is written by hand because cache keys depend on
// each detail, and unknown options have to pass through unchanged.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/options/architecture.hpp"

namespace kiln {

/// One row of a table of options.
struct OptionSpec {
  /// A `list` is text of which every use counts, not just the last.
  enum class Value : std::uint8_t { none, text, list, number, boolean, optional_boolean };
  enum class Use : std::uint8_t { flag, arch, macro, include, pre_include, drop, refuse };

  std::string_view name;
  std::string_view alias;
  Value value = Value::none;
  // Only NVRTC's table has these three.
  Use use = Use::flag;
  std::string_view group{};  ///< Options of one group can override one another.
  std::string_view means{};  ///< The flag that a plain synonym stands for.

  bool needs_value() const { return value != Value::none && value != Value::optional_boolean; }
  /// Whether the value may follow the alias directly, as in `-DX` and `-O3`.
  bool may_run_on() const { return needs_value() && alias.size() == 1; }
};

/// An option as the caller wrote it. Views the caller's words.
struct GivenOption {
  std::string_view word;
  const OptionSpec* spec = nullptr;  ///< Null if the table lacks the option.
  std::optional<std::string_view> value;
  bool is_two_words = false;

  bool lacks_value() const { return spec && spec->needs_value() && !value; }
};

struct OptionGrammar {
  std::span<const OptionSpec> specs;
  std::string_view separators;        ///< The characters that end a name within a word.
  std::string_view too_many_message;  ///< With "{}" for the limit.
  std::string_view nul_message;       ///< With "{}" for the word.

  /// Refuses too many words, and a word with a NUL.
  Result<void> check(std::span<const std::string> words) const;
  /// Ignores blanks around the word, as NVRTC does.
  GivenOption read(std::string_view word) const;
  /// Removes one option, of one word or two, from the front of `words`, which must not be empty.
  GivenOption take(std::span<const std::string>& words) const;
};

/// Sorts flags by group, and keeps the caller's order within a group.
using FlagsByGroup = std::multimap<std::string_view, std::string>;
constexpr std::string_view unknown_group = "~";  ///< Sorts after every name.
std::vector<std::string> flatten(FlagsByGroup flags);

/// Parses `name` and appends the architecture, unless the list has it already.
Result<void> add_architecture(std::vector<Architecture>& list, std::string_view name);

}  // namespace kiln
