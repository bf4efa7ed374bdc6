#include "client/nvcc/line_markers.hpp"

#include <array>
#include <cctype>

#include "core/base/text.hpp"

namespace kiln::nvcc {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// The position after the string or character literal that opens at `start`, within its line.
std::size_t end_of_literal(std::string_view code, std::size_t start) {
  std::size_t at = start + 1;
  while (at < code.size() && code[at] != code[start] && code[at] != '\n') {
    at += code[at] == '\\' ? 2 : 1;
  }
  return at < code.size() && code[at] == code[start] ? at + 1 : std::min(at, code.size());
}

/// The position after the identifier or number at `start`. A number may have digit separators.
std::size_t end_of_word(std::string_view code, std::size_t start) {
  const auto goes_on = [&](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '$' || c >= 0x80 ||
           (is_digit(code[start]) && (c == '\'' || c == '.'));
  };
  return std::find_if_not(code.begin() + start, code.end(), goes_on) - code.begin();
}

std::size_t end_of_raw_string(std::string_view code, std::size_t quote) {
  const std::size_t open = code.find('(', quote);
  if (open == npos) return code.size();
  const std::string closing = fmt::format("){}\"", code.substr(quote + 1, open - quote - 1));
  const std::size_t close = code.find(closing, open);
  return close == npos ? code.size() : close + closing.size();
}

/// The size of the first line of `code`, with any raw strings that start in it and its line feed.
std::size_t line_size(std::string_view code) {
  const std::size_t plain_end = std::min(code.find('\n'), code.size() - 1) + 1;
  if (code.substr(0, plain_end).find("R\"") == npos) return plain_end;

  constexpr std::array<std::string_view, 5> raw_prefixes{"R", "LR", "uR", "UR", "u8R"};
  std::size_t at = 0;
  while (at < code.size() && code[at] != '\n') {
    const std::size_t word_end = end_of_word(code, at);
    if (word_end == at) {
      at = code[at] == '"' || code[at] == '\'' ? end_of_literal(code, at) : at + 1;
    } else if (code.substr(word_end).starts_with('"') &&
               contains(raw_prefixes, code.substr(at, word_end - at))) {
      at = end_of_raw_string(code, word_end);
    } else {
      at = word_end;
    }
  }
  return std::min(at + 1, code.size());
}

bool names_a_file(std::string_view line) {
  return (line.starts_with("# ") && line.size() > 2 && is_digit(line[2])) ||
         line.starts_with("#line ") || line.starts_with("#include \"");
}

/// GCC escapes quotes and backslashes. Clang and NVIDIA's tools also write other bytes in octal.
std::string unescaped(std::string_view literal) {
  std::string text;
  while (!literal.empty()) {
    const bool is_escape = literal.size() > 1 && literal[0] == '\\';
    if (is_escape) literal.remove_prefix(1);
    unsigned byte = static_cast<unsigned char>(literal[0]);
    const char* end = literal.data() + 1;
    if (is_escape && is_digit(literal[0])) {
      end =
          std::max(end, std::from_chars(literal.begin(), literal.substr(0, 3).end(), byte, 8).ptr);
    }
    text += static_cast<char>(byte);
    literal = {end, literal.end()};
  }
  return text;
}

std::string renamed_literal(std::string_view literal, const RenameFile& rename) {
  const std::string name = unescaped(literal);
  const std::string renamed = rename(name);
  if (renamed == name) return std::string{literal};
  std::string escaped;
  for (const char c : renamed) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '\n' ? "\\012" : std::string(1, c);
  }
  return escaped;
}

}  // namespace

std::string with_renamed_files(std::string_view code, const RenameFile& rename) {
  std::string result;
  result.reserve(code.size());
  while (!code.empty()) {
    const std::string_view line = code.substr(0, line_size(code));
    code.remove_prefix(line.size());
    const std::size_t open = names_a_file(line) ? line.find('"') : npos;
    const std::size_t close = open == npos ? npos : line.rfind('"');
    if (open == close) {
      result += line;
      continue;
    }
    result += line.substr(0, open + 1);
    const std::string_view name = line.substr(open + 1, close - open - 1);
    result += line.starts_with("#include") ? rename(name) : renamed_literal(name, rename);
    result += line.substr(close);
  }
  return result;
}

}  // namespace kiln::nvcc
