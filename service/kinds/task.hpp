#pragma once

#include <any>
#include <memory>
#include <string>

#include "core/source/file_table.hpp"
#include "service/kinds/recipe.hpp"
#include "service/kinds/request_blobs.hpp"

namespace kiln {

/// A request that has been checked and keyed. It may or may not need a job.
struct Task {
  // `JobRequest::plan` fills in these.
  ResultKey key;
  Fingerprint toolkit;  ///< Zero for a step, whose tool belongs to no fingerprint.
  std::string label;    ///< How logs and the status page name the job.
  std::shared_ptr<const FileTable> files;  ///< Null if the caller has none.
  std::any details;                        ///< What only the kind's own `JobRunner` reads.
  Recipe recipe;  ///< What `key` is the digest of, if the kind can be explained.
  /// A step's inputs that this round came without. A job needs them, and a hit does not.
  std::vector<BlobDigest> inputs_to_send;

  // `CacheSearch` fills in these, alike for every kind.
  const JobKind* kind = nullptr;
  Tenant tenant;
  bool recache = false;   ///< The job runs whatever is stored, with no precompiled header.
  bool is_guess = false;  ///< A replay expects its request, which has not come yet.
  std::shared_ptr<const RequestBlobs> blobs;  ///< The bytes of all that the task names by digest.
};

}  // namespace kiln
