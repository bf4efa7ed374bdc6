#include "client/files/directives.hpp"

#include "core/limits.hpp"
#include "core/source_text.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

constexpr auto npos = std::string_view::npos;

void add_include(std::string_view operand, bool is_next, Directives& directives) {
  operand = trim(operand.substr(0, limits::path_bytes));
  if (auto include = parse_header_name(operand)) {
    include->is_next = is_next;
    directives.includes.push_back(*std::move(include));
  } else if (!leading_word(operand).empty()) {
    directives.computed.emplace_back(operand);
  }
}

void add_has_includes(std::string_view line, Directives& directives) {
  constexpr std::string_view keyword = "__has_include";
  for (std::size_t at = line.find(keyword); at != npos; at = line.find(keyword)) {
    const std::string_view word = leading_word(line.substr(at));
    line = trim(line.substr(at + word.size()));
    if (!line.starts_with('(')) continue;
    // In a macro's body any other operand is most likely its parameter.
    if (auto include = parse_header_name(trim(line.substr(1, limits::path_bytes)))) {
      include->is_next = word.ends_with("_next");
      directives.includes.push_back(*std::move(include));
    }
  }
}

bool could_name_a_header(const Macro& macro) {
  constexpr std::size_t longest = 512;
  return !macro.body.empty() && macro.body.size() <= longest &&
         macro.body.find_first_of(";{}") == npos;
}

}  // namespace

std::optional<Include> parse_header_name(std::string_view text) {
  const bool is_quoted = text.starts_with('"');
  if (!is_quoted && !text.starts_with('<')) return std::nullopt;
  const std::size_t end = text.find(is_quoted ? '"' : '>', 1);
  if (end == npos || end == 1 || contains(text.substr(0, end), '\0')) return std::nullopt;
  return Include{std::string{text.substr(1, end - 1)}, is_quoted};
}

std::optional<Macro> parse_macro(std::string_view definition) {
  definition = trim(definition);
  Macro macro{.name = std::string{leading_word(definition)}};
  if (macro.name.empty()) return std::nullopt;
  definition.remove_prefix(macro.name.size());
  if (definition.starts_with('(')) {
    const std::size_t end = definition.find(')');
    if (end == npos) return std::nullopt;
    auto& parameters = macro.parameters.emplace();
    for (const std::string_view parameter : split(definition.substr(1, end - 1), ',')) {
      parameters.emplace_back(trim(parameter) == "..." ? "__VA_ARGS__" : trim(parameter));
    }
    definition.remove_prefix(end + 1);
  }
  macro.body = trim(definition);
  return macro;
}

Directives scan_directives(std::string_view bytes) {
  const std::string text = with_lines_spliced(decode_text(bytes));
  Directives directives;
  DirectiveReader reader{text};
  while (const auto line = reader.next()) {
    const std::string_view keyword = leading_word(trim(*line));
    const std::string_view rest = trim(*line).substr(keyword.size());
    if (keyword == "include" || keyword == "include_next") {
      add_include(rest, keyword == "include_next", directives);
      continue;
    }
    add_has_includes(rest, directives);
    if (keyword != "define") continue;
    if (auto macro = parse_macro(rest); macro && could_name_a_header(*macro)) {
      directives.macros.push_back(*std::move(macro));
    }
  }
  return directives;
}

}  // namespace kiln
