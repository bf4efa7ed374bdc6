#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/source/file_table.hpp"
#include "service/kinds/request_blobs.hpp"
#include "service/metrics/activity.hpp"
#include "service/worker/messages.hpp"

namespace kiln {

/// A compile or link that has been checked and keyed, and may or may not need a job.
struct Task {
  const JobKind* kind = nullptr;
  Tenant tenant;
  ResultKey key;
  Fingerprint toolkit;
  std::string label;
  std::shared_ptr<const FileTable> files;  ///< Null if the caller has none.
  /// Called only when a job is about to run. May block on the disk.
  std::function<Result<worker::Job>()> make_job;
  bool recache = false;  ///< The job runs whatever is stored, and takes no shortcut.
  std::shared_ptr<const RequestBlobs> blobs{};  ///< Where the bytes of `files` are.
};

}  // namespace kiln
