#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "kiln/requirements.hpp"

namespace kiln {

/// Headers in memory, from relative path to text. They act as a directory that is overlaid on the
/// source's own and is also the first `-I`. Hashed once when made, immutable, and cheap to copy.
class Headers {
 public:
  Headers() = default;
  explicit Headers(const std::map<std::string, std::string>& files);
  Headers(std::initializer_list<std::pair<const std::string, std::string>> files)
      : Headers{std::map<std::string, std::string>{files}} {}

  struct Content;
  /// Null if there are no headers.
  const Content* content() const { return content_.get(); }

 private:
  std::shared_ptr<const Content> content_;
};

}  // namespace kiln
