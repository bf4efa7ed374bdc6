#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "client/headers/directives.hpp"

namespace kiln {

/// Expands macros to guess at computed includes. `#if` is not evaluated, so every definition of a
/// macro is tried.
class MacroTable {
 public:
  using Words = std::set<std::string, std::less<>>;

  /// The macro must outlive the table.
  void add(const Macro& macro);

  /// The headers that `#include OPERAND` might name. The work and the answers are bounded.
  std::vector<Include> headers_named_by(std::string_view operand);
  /// The headers that the macros in these conditions might ask `__has_include` about.
  std::vector<Include> headers_tested_by(std::string_view conditions);
  /// The words that expansions have looked up. No other macro could have changed a result.
  const Words& consulted() const { return consulted_; }

 private:
  class Expansion;

  std::unordered_map<std::string_view, std::vector<const Macro*>> definitions_;
  Words consulted_;
};

}  // namespace kiln
