#include "client/files/directives.hpp"

#include "core/limits.hpp"
#include "core/source_text.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string with_lines_spliced(std::string text) {
  std::size_t kept = text.find("\\\n");
  if (kept == npos) return text;
  for (std::size_t from = kept + 2; from <= text.size();) {
    const std::size_t splice = std::min(text.find("\\\n", from), text.size());
    std::char_traits<char>::move(text.data() + kept, text.data() + from, splice - from);
    kept += splice - from;
    from = splice + 2;
  }
  text.resize(kept);
  return text;
}

/// Cuts a file into lines as the preprocessor does: a comment or a raw string can span several.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : text_{text} {}

  /// What follows the `#` of the next directive, with a space for each comment.
  std::optional<std::string> next_directive() {
    while (at_ < text_.size()) {
      skip_blanks();
      const bool is_directive = take("#") || take("%:");
      std::string line;
      read_to_end_of_line(is_directive ? &line : nullptr);
      if (is_directive) return line;
    }
    return std::nullopt;
  }

 private:
  bool take(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void skip_past(std::string_view token) {
    const std::size_t found = text_.find(token, at_);
    at_ = found == npos ? text_.size() : found + token.size();
  }

  void skip_blanks() {
    while (true) {
      while (at_ < text_.size() &&
             (text_[at_] == ' ' || (text_[at_] >= '\t' && text_[at_] <= '\r'))) {
        ++at_;
      }
      if (!take("/*")) return;
      skip_past("*/");
    }
  }

  void read_to_end_of_line(std::string* copy) {
    while (at_ < text_.size()) {
      const std::size_t start = at_;
      const char c = text_[at_++];
      if (c == '\n') return;
      if (c == '/' && take("/")) {
        skip_past("\n");
        return;
      }
      if (c == '/' && take("*")) {
        skip_past("*/");
        if (copy) *copy += ' ';
        continue;
      }
      const char before = start == 0 ? ' ' : text_[start - 1];
      if (c == '"' && before == 'R' && !copy) {
        skip_raw_string();
      } else if (c == '"' || (c == '\'' && !is_word_character(before))) {
        skip_literal(c);
      } else if (c == '<' && copy && copy->size() < 64 && trim(*copy).starts_with("include")) {
        skip_literal('>');  // A header's name may hold what looks like a comment.
      }
      if (copy) copy->append(text_.substr(start, at_ - start));
    }
  }

  void skip_literal(char closing) {
    while (at_ < text_.size() && text_[at_] != '\n') {
      const char c = text_[at_++];
      if (c == closing) return;
      if (c == '\\' && at_ < text_.size() && text_[at_] != '\n') ++at_;
    }
  }

  void skip_raw_string() {
    constexpr std::size_t longest_delimiter = 16;
    const std::size_t length = text_.substr(at_, longest_delimiter + 1).find('(');
    if (length == npos) {
      skip_literal('"');
    } else {
      skip_past(concat(')', text_.substr(at_, length), '"'));
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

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

std::string_view leading_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_word_character)};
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
  LineReader reader{text};
  while (const auto line = reader.next_directive()) {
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
