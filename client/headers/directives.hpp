#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/source/directive_reader.hpp"

namespace kiln {

/// The operand of an `#include` or a `__has_include`.
struct Include {
  std::string name;
  bool is_quoted = false;
  bool is_next = false;  ///< `#include_next` or `__has_include_next`.

  bool operator==(const Include&) const = default;
};

struct Macro {
  std::string name;
  std::optional<std::vector<std::string>> parameters;  ///< Only for a function-like macro.
  std::string body;

  bool operator==(const Macro&) const = default;
};

/// The directives of one file that can lead to others, from every branch of every `#if`. This is
/// a guess at what the compiler will look for. A wrong guess costs time, never a wrong result.
struct Directives {
  std::vector<Include> includes;
  std::vector<std::string> computed;  ///< Operands that are no header name before expansion.
  std::vector<Macro> macros;          ///< Only those that could be part of a header's name.
  std::string conditions;  ///< Of `#if` and `#elif`, a line each. A macro may hide a lookup there.

  std::size_t memory_bytes() const;
};

/// Safe on any bytes, which are decoded as the compiler's are.
Directives scan_directives(std::string_view bytes);

/// The header names that follow `__has_include` in `text`.
std::vector<Include> has_include_operands(std::string_view text);
/// Reads the `"name"` or `<name>` that `text` starts with.
std::optional<Include> parse_header_name(std::string_view text);
/// Reads what follows `#define`.
std::optional<Macro> parse_macro(std::string_view definition);

}  // namespace kiln
