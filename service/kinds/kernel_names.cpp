#include "service/kinds/kernel_names.hpp"

#include <set>

#include "core/base/text.hpp"
#include "core/binary/symbols.hpp"

namespace kiln {
namespace {

constexpr std::string_view digits = "0123456789";

/// A symbol is the caller's text, and the demangler has no limit on its output. Each reference to
/// an earlier part, such as S0_ or T_, can double that, and a pack can repeat it hundreds of times.
bool is_cheap_to_demangle(std::string_view symbol) {
  if (symbol.size() > 1024) return false;
  unsigned doublings = 0;
  bool may_be_reference = false;
  for (std::size_t at = 0; at < symbol.size(); ++at) {
    const unsigned char c = symbol[at];
    if (c == '_' && may_be_reference) ++doublings;
    if (symbol.substr(at, 2) == "Dp" || symbol.substr(at, 2) == "sp") doublings += 9;
    may_be_reference =
        c == 'S' || c == 'T' || (may_be_reference && (std::isdigit(c) || std::isupper(c)));
  }
  return doublings <= 12;
}

/// Reads only the identifiers that a symbol starts with: "ops::fill<...>" for _ZN3ops4fillIfEEvPT_.
std::string outline_of(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return std::string{symbol};
  const bool is_nested = symbol.starts_with("_ZN");
  std::string_view rest = symbol.substr(is_nested ? 3 : 2);
  std::vector<std::string_view> parts;
  while (is_nested || parts.empty()) {
    const std::size_t start = rest.find_first_not_of(digits);
    const auto size = parse_number<std::size_t>(rest.substr(0, start));
    if (!size || start == std::string_view::npos || *size > rest.size() - start) break;
    parts.push_back(rest.substr(start, *size));
    rest.remove_prefix(start + *size);
  }
  if (parts.empty()) return std::string{symbol};
  return join(parts, "::") + (rest.starts_with('I') ? "<...>" : "");
}

/// "fill<float>" for "void fill<float>(float*)".
std::string_view without_signature(std::string_view function) {
  if (function.starts_with("void ")) function.remove_prefix(5);
  if (!function.ends_with(')')) return function;
  int depth = 0;
  for (std::size_t at = function.size(); at-- > 0;) {
    if (function[at] == ')') ++depth;
    if (function[at] == '(' && --depth == 0) return function.substr(0, at);
  }
  return function;
}

std::string readable(std::string_view symbol) {
  if (!is_cheap_to_demangle(symbol)) return outline_of(symbol);
  return std::string{without_signature(demangle(symbol))};
}

/// The word before the first parenthesis that belongs to no attribute. Empty if there is none.
std::string_view declared_name(std::string_view declaration) {
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) || c == '_' || c >= 0x80; };
  int depth = 0;
  for (std::size_t at = 0; at < declaration.size(); ++at) {
    if (contains(std::string_view{";{#"}, declaration[at])) break;
    if (declaration[at] == ')') --depth;
    if (declaration[at] != '(' || depth++ != 0) continue;
    const std::string_view before = trim(declaration.substr(0, at));
    std::size_t start = before.size();
    while (start > 0 && is_in_word(before[start - 1])) --start;
    const std::string_view word = before.substr(start);
    if (!word.starts_with("__")) return word;
  }
  return {};
}

}  // namespace

NameList kernels_in(const Record& record) {
  NameList kernels;
  std::set<std::string_view> unnamed{record.kernels.begin(), record.kernels.end()};
  for (const auto& [expression, symbol] : record.names) {
    // LTO-IR shows no symbols, so there an expression may also name a variable.
    if (unnamed.erase(symbol) > 0 || record.kind == Kind::ltoir) kernels.add(expression);
  }
  for (const std::string_view symbol : unnamed) {
    kernels.add(kernels.is_full() ? "" : readable(symbol));
  }
  return kernels;
}

NameList kernels_declared_in(std::string_view source) {
  constexpr std::size_t longest_declaration = 512;
  NameList kernels;
  std::set<std::string> seen;
  // The second is what the first becomes in nvcc's preprocessed files.
  for (const std::string_view mark : {"__global__", "__attribute__((global))"}) {
    for (std::size_t at = source.find(mark); at != std::string_view::npos;) {
      const std::size_t start = at + mark.size();
      at = source.find(mark, start);
      const std::string name{
          declared_name(source.substr(start, std::min(at - start, longest_declaration)))};
      if (!name.empty() && seen.insert(name).second) kernels.add(name);
    }
  }
  return kernels;
}

}  // namespace kiln
