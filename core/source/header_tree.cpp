#include "core/source/header_tree.hpp"

#include "core/base/text.hpp"

namespace kiln {

Result<HeaderTree> HeaderTree::make(const Files& files) {
  HeaderTree tree;
  for (const auto& [name, text] : files) {
    auto steps = split(name, '/');
    std::erase(steps, ".");
    if (steps.empty() || name.starts_with('/') || contains(steps, "..") || contains(name, '\0')) {
      return Error{ErrorCode::bad_request,
                   "the in-memory header " + quote(name) +
                       R"( needs a relative name without "..", such as "lib/math.h")"};
    }
    if (!tree.files.emplace(join(steps, "/"), text).second) {
      return Error{ErrorCode::bad_request,
                   fmt::format("the in-memory header {} is given twice", quote(name))};
    }
  }
  return tree;
}

void HeaderTree::overlay(HeaderTree upper) {
  if (files.empty()) files.swap(upper.files);
  for (auto& [name, text] : upper.files) files.insert_or_assign(name, std::move(text));
}

const HeaderTree::Files::value_type* HeaderTree::find(std::string_view path) const {
  const auto resolved = resolve_in(files, path);
  const auto file = resolved ? files.find(*resolved) : files.end();
  return file == files.end() ? nullptr : &*file;
}

}  // namespace kiln
