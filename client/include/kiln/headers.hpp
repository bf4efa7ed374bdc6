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

  /// These headers and those of `base`, whose files they replace where the paths are equal. The
  /// result shares both, so `base` is not copied, hashed or uploaded again. Either may be layered.
  Headers over(const Headers& base) const;

  struct Content;
  /// Null if there are no headers.
  const Content* content() const { return content_.get(); }

 private:
  std::shared_ptr<const Content> content_;
};

}  // namespace kiln
