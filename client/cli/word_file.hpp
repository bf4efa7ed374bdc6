#pragma once

#include "client/cli/words.hpp"
#include "kiln/result.hpp"

namespace kiln::cli {

struct WordLine {
  std::size_t number = 0;
  std::string place;  ///< Such as "kernels.txt:3".
  Words words;
};

/// The lines of a file of arguments that have any. "-" is stdin.
Result<std::vector<WordLine>> read_lines(const std::string& path);

Error with_place(std::string_view place, Error error);

}  // namespace kiln::cli
