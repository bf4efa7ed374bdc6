#pragma once

#include <string>
#include <vector>

#include "service/kinds/job_kind.hpp"

namespace kiln {

/// One thing that a key covers.
struct Ingredient {
  std::string what;     ///< Such as "option" or "source".
  std::string subject;  ///< Which one, where there can be several: "--maxrregcount".
  std::string value;

  auto operator<=>(const Ingredient&) const = default;
};

/// Everything that can change the result of a compile, a step or a command, apart from its read
/// set. The key is its digest, and `kiln explain` is the difference between two.
using Recipe = std::vector<Ingredient>;

/// Files each word of a command line under the option before it, unless it is an input.
void add_options(Recipe& recipe, const std::vector<std::string>& words, const auto& is_input) {
  std::string option;
  for (const std::string& word : words) {
    if (word.starts_with('-')) option = word.substr(0, word.find('='));
    recipe.push_back({"option", is_input(word) ? "" : option, word});
  }
}

inline ResultKey key_of(const JobKind& kind, const Recipe& recipe) {
  KeyBuilder key;
  key.add(kind.name, kind.schema);
  for (const auto& [what, subject, value] : recipe) key.add(what, subject).add("is", value);
  return key.finish<ResultKey>();
}

}  // namespace kiln
