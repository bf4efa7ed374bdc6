#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <thread>

#include "core/base/files.hpp"

namespace kiln {

/// Gives a data directory to one process among all machines that can see it. It relies on no lock
/// between machines, since on a network file system those may succeed everywhere at once.
///
/// The lease is a symbolic link `owner/TOKEN` in the directory, which leads back to that directory.
/// It is taken by renaming a directory onto `owner`, which fails unless `owner` is empty. Its
/// holder reaches the store only through the link. So a process that has lost the lease, by being
/// suspended for long or because the directory was deleted, can touch no file of its successor.
class StoreLease {
 public:
  /// A lease that is not renewed for this long is free. NFS clients cache times for up to a minute.
  static constexpr std::chrono::seconds term{90};

  /// Makes the directory if need be. The error is `busy` if another process has the store, and
  /// otherwise says why the directory cannot hold one. `on_loss` is called on another thread.
  static Result<std::unique_ptr<StoreLease>> take(const std::filesystem::path& directory,
                                                  std::function<void()> on_loss);
  ~StoreLease();

  /// Open the store by this path, and close it before the lease is destroyed.
  const std::filesystem::path& path() const { return link_; }

 private:
  StoreLease(std::filesystem::path link, Descriptor lock, std::function<void()> on_loss);
  void renew_until(const std::stop_token& stop) const;

  std::filesystem::path link_;
  Descriptor lock_;  // On `owner`. Tells processes of this machine that the holder is alive.
  std::function<void()> on_loss_;
  std::jthread renewer_;
};

}  // namespace kiln
