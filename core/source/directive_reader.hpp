#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// Joins each line that ends in a backslash to the next, as the preprocessor does.
std::string with_lines_spliced(std::string text);

/// The letters, digits and underscores that `text` starts with.
std::string_view leading_word(std::string_view text);

/// Finds the preprocessor's directives in a text whose lines are spliced already. A comment or a
/// raw string can span several lines. Safe on any bytes, which must outlive the reader.
class DirectiveReader {
 public:
  explicit DirectiveReader(std::string_view text) : text_{text} {}

  /// What follows the `#` of the next directive, with a space for each comment.
  std::optional<std::string> next();
  /// The same, but empty if code comes first.
  std::optional<std::string> next_before_code();

  /// How much of the text has been read.
  std::size_t position() const { return at_; }
  /// Where the last directive has its `#`.
  std::size_t directive_start() const { return directive_start_; }

 private:
  bool take(std::string_view token);
  void skip_past(std::string_view token);
  void skip_blanks();
  void read_to_end_of_line(std::string* copy);
  void skip_literal(char closing);
  void skip_raw_string();

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t directive_start_ = 0;
};

}  // namespace kiln
