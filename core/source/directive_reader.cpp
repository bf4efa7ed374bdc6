#include "core/source/directive_reader.hpp"

#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Skips what can neither end a line nor start a comment or a literal, but not the last character.
std::size_t end_of_plain_code(std::string_view text, std::size_t at) {
  const auto is_plain = [](char c) { return c != '\n' && c != '/' && c != '"' && c != '\''; };
  return std::find_if_not(text.begin() + at, text.end() - 1, is_plain) - text.begin();
}

}  // namespace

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

std::string_view leading_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_word_character)};
}

std::optional<std::string> DirectiveReader::next() {
  while (at_ < text_.size()) {
    if (auto directive = next_before_code()) return directive;
    read_to_end_of_line(nullptr);
  }
  return std::nullopt;
}

std::optional<std::string> DirectiveReader::next_before_code() {
  skip_blanks();
  directive_start_ = at_;
  if (!take("#") && !take("%:")) return std::nullopt;
  std::string line;
  read_to_end_of_line(&line);
  return line;
}

bool DirectiveReader::take(std::string_view token) {
  if (!text_.substr(at_).starts_with(token)) return false;
  at_ += token.size();
  return true;
}

void DirectiveReader::skip_past(std::string_view token) {
  const std::size_t found = text_.find(token, at_);
  at_ = found == npos ? text_.size() : found + token.size();
}

void DirectiveReader::skip_blanks() {
  while (at_ < text_.size()) {
    if (text_[at_] == ' ' || (text_[at_] >= '\t' && text_[at_] <= '\r')) {
      ++at_;
    } else if (take("//")) {
      skip_past("\n");
    } else if (take("/*")) {
      skip_past("*/");
    } else {
      return;
    }
  }
}

void DirectiveReader::read_to_end_of_line(std::string* copy) {
  while (at_ < text_.size()) {
    if (!copy) at_ = end_of_plain_code(text_, at_);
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

void DirectiveReader::skip_literal(char closing) {
  while (at_ < text_.size() && text_[at_] != '\n') {
    const char c = text_[at_++];
    if (c == closing) return;
    if (c == '\\' && at_ < text_.size() && text_[at_] != '\n') ++at_;
  }
}

void DirectiveReader::skip_raw_string() {
  constexpr std::size_t longest_delimiter = 16;
  const std::size_t length = text_.substr(at_, longest_delimiter + 1).find('(');
  if (length == npos) {
    skip_literal('"');
  } else {
    skip_past(fmt::format(R"(){}")", text_.substr(at_, length)));
  }
}

}  // namespace kiln
