#pragma once

#include "core/base/lru_cache.hpp"
#include "core/protocol/step.hpp"
#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// Finds the service's own copy of a step's tool. Safe to share between threads.
class StepToolSearch {
 public:
  /// `toolkits` must outlive this.
  StepToolSearch(const Toolkits& toolkits, const WorkerSettings& settings);

  /// A toolkit of the tool alone: its `directory` is the tool's file, and its fingerprint the
  /// file's `stamp_of`, hashed. Blocks, and takes a tenth of a second for a file that it has not
  /// seen.
  Result<Toolkits::List> find(const protocol::StepTool& tool);

 private:
  std::vector<std::string> candidates(const protocol::StepTool& tool) const;
  std::optional<BlobDigest> digest_of_file(const std::string& path, const std::string& stamp);

  const Toolkits& toolkits_;
  const ToolkitSource source_;
  /// Searched if no toolkit is named. A digest cannot mean another compiler, so all of them are.
  const std::vector<std::string> usual_places_;
  LruCache<std::string, BlobDigest> digests_{256};  ///< By stamp.
};

/// Changes when the file does.
Fingerprint fingerprint_of_tool(const std::string& path);

}  // namespace kiln
