#include "client/cli/word_file.hpp"

#include <sstream>

#include "client/cli/compile_arguments.hpp"
#include "client/cli/print.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/source_text.hpp"

namespace kiln::cli {
namespace {

/// Reads quotes, backslashes and comments as a shell does. Unlike `wordexp`, it expands nothing.
Result<Words> split_words(std::string_view line) {
  Words words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (!open_quote && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!in_word && c == '#') break;
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && open_quote != '\'') {
      if (++i == line.size()) return usage_error("a compile cannot go on in the next line");
      if (open_quote && line[i] != '"' && line[i] != '\\') words.back() += c;
      words.back() += line[i];
    } else if (open_quote ? c == open_quote : (c == '"' || c == '\'')) {
      open_quote = open_quote ? '\0' : c;
    } else {
      words.back() += c;
    }
  }
  if (open_quote) return usage_error("a quote is not closed");
  return words;
}

}  // namespace

Result<std::vector<WordLine>> read_lines(const std::string& path) {
  const auto bytes = KILN_TRY(read_source(path));
  std::vector<WordLine> found;
  std::istringstream lines{decode_text(bytes)};
  std::string line;
  for (std::size_t number = 1; std::getline(lines, line); ++number) {
    const std::string place = fmt::format("{}:{}", path == "-" ? "stdin" : printable(path), number);
    if (contains(line, '\0')) return with_place(place, usage_error("the line holds a NUL"));
    const auto words = split_words(line);
    if (!words) return with_place(place, words.error());
    if (!words->empty()) found.push_back({number, place, *words});
  }
  return found;
}

Error with_place(std::string_view place, Error error) {
  error.message = fmt::format("{}: {}", place, error.message);
  return error;
}

}  // namespace kiln::cli
