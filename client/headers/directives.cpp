#include "client/headers/directives.hpp"

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/source/source_text.hpp"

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

/// Calls `use` with the text after each `__has_include(`, and whether that was its `_next` form.
void for_each_has_include(std::string_view line, const auto& use) {
  constexpr std::string_view keyword = "__has_include";
  for (std::size_t at = line.find(keyword); at != npos; at = line.find(keyword)) {
    const std::string_view word = leading_word(line.substr(at));
    line = trim(line.substr(at + word.size()));
    if (!line.starts_with('(')) continue;
    use(trim(line.substr(1, limits::path_bytes)), word.ends_with("_next"));
  }
}

void add_condition(std::string_view condition, Directives& directives) {
  directives.conditions.append(condition) += '\n';
  for_each_has_include(condition, [&](std::string_view operand, bool is_next) {
    add_include(operand, is_next, directives);
  });
  // `MACRO(<x.h>)` in a condition counts as `__has_include`, since the macro may be the toolkit's,
  // which the scan does not see.
  for (std::size_t at = condition.find('('); at != npos; at = condition.find('(', at + 1)) {
    const auto include = parse_header_name(trim(condition.substr(at + 1, limits::path_bytes)));
    const std::string_view before = trim(condition.substr(0, at));
    if (!include || before.ends_with("__has_include") || before.ends_with("__has_include_next")) {
      continue;
    }
    directives.includes.push_back(*include);
    at += include->name.size();
  }
}

bool could_name_a_header(const Macro& macro) {
  constexpr std::size_t longest = 512;
  return !macro.body.empty() && macro.body.size() <= longest &&
         macro.body.find_first_of(";{}") == npos;
}

}  // namespace

std::size_t Directives::memory_bytes() const {
  constexpr std::size_t per_directive = 160;
  std::size_t bytes = per_directive * (2 + includes.size() + computed.size() + macros.size());
  for (const Macro& macro : macros) bytes += macro.body.size();
  return bytes + conditions.capacity();
}

std::vector<Include> has_include_operands(std::string_view text) {
  std::vector<Include> includes;
  for_each_has_include(text, [&](std::string_view operand, bool is_next) {
    if (auto include = parse_header_name(operand)) {
      includes.emplace_back(*std::move(include)).is_next = is_next;
    }
  });
  return includes;
}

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
    if (keyword == "if" || keyword == "elif") add_condition(rest, directives);
    if (keyword != "define") continue;
    std::ranges::move(has_include_operands(rest), std::back_inserter(directives.includes));
    if (auto macro = parse_macro(rest); macro && could_name_a_header(*macro)) {
      directives.macros.push_back(*std::move(macro));
    }
  }
  return directives;
}

}  // namespace kiln
