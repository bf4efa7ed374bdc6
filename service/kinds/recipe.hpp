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

  bool operator==(const Ingredient&) const = default;
};

/// Everything that can change the result of a compile or a step, apart from a compile's read set.
/// The key is its digest, and `kiln explain` is the difference between two.
using Recipe = std::vector<Ingredient>;

inline ResultKey key_of(const JobKind& kind, const Recipe& recipe) {
  KeyBuilder key;
  key.add(kind.name, kind.schema);
  for (const auto& [what, subject, value] : recipe) key.add(what, subject).add("is", value);
  return key.finish<ResultKey>();
}

}  // namespace kiln
