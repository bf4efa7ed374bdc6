#pragma once

#include <atomic>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "service/worker/messages.hpp"

namespace kiln {

/// Notices when a toolkit's files change. Checking thousands of headers takes longer than a hit, so
/// inotify says when to `stamp_and_watch`. It misses edits from other machines or through a hard
/// link in another directory, so call `stamp_and_watch` at intervals too. Safe to share between
/// threads.
class ToolkitWatch {
 public:
  /// Equal as long as the same files are there, with the same sizes and times.
  using Stamp = Digest<struct OfToolkitFiles>;

  ToolkitWatch();

  /// Stamps the files, and watches them from now on. `path` is how the toolkit was named.
  Stamp stamp_and_watch(const std::string& path, const worker::ToolkitFiles& files);
  /// Whether the kernel has seen a change since `forget_changes`. Never blocks.
  bool has_seen_change() const;
  void forget_changes();
  /// False if the kernel has refused to watch something, as it does past the user's limits.
  bool is_complete() const { return is_complete_; }

 private:
  /// False if the path does not exist.
  bool watch(const std::string& path, std::uint32_t flags = 0);

  Descriptor inotify_;
  std::atomic<bool> is_complete_ = true;
};

}  // namespace kiln
