#pragma once

#include <string>
#include <unordered_set>

#include "core/base/limits.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {

/// Tells a request that needs many rounds from one that will never end.
class RoundProgress {
 public:
  static constexpr unsigned most_stalls = 100;

  /// A round makes progress if the service asks about a new path, or for fewer blobs than in the
  /// round before. False after `most_stalls` rounds without progress since the last new path.
  bool may_go_on(const protocol::Need& need) {
    const std::size_t known = paths_.size();
    if (known < limits::table_entries) paths_.insert(need.paths.begin(), need.paths.end());
    if (paths_.size() > known) {
      stalls_ = 0;
    } else if (need.blobs.size() >= last_blobs_) {
      ++stalls_;
    }
    last_blobs_ = need.blobs.size();
    return stalls_ < most_stalls;
  }

 private:
  std::unordered_set<std::string> paths_;
  std::size_t last_blobs_ = 0;
  unsigned stalls_ = 0;
};

}  // namespace kiln
