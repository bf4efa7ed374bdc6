#include "client/nvcc/whole/path_search.hpp"

#include <algorithm>

#include "client/nvcc/whole/facts.hpp"
#include "core/source/paths.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {

PathSearch::PathSearch(std::string_view directories)
    : directories_{search_directories(directories)} {
  const std::vector<std::string> callers = search_directories(environment_variable("PATH"));
  ends_with_callers_ = !callers.empty() && callers.size() <= directories_.size() &&
                       std::equal(callers.rbegin(), callers.rend(), directories_.rbegin());
  first_of_callers_ = directories_.size() - (ends_with_callers_ ? callers.size() : 0);
}

bool PathSearch::follow(std::string_view path) {
  const std::string_view name = base_name(path);
  const auto tidy = [](std::string_view any) {
    return tidy_path(join_path(neutral::working, any));
  };
  const auto is_at = [&](std::size_t position) {
    return position < directories_.size() &&
           tidy(join_path(directories_[position], name)) == tidy(path);
  };
  if (name == name_ && is_at(position_ + 1)) {
    ++position_;
  } else if (name != name_ || !is_at(position_)) {  // A search may ask twice about one path.
    if (!is_at(0)) return false;
    name_ = name;
    position_ = 0;
  }
  return position_ >= first_of_callers_;
}

}  // namespace kiln::nvcc
