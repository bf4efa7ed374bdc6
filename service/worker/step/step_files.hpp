#pragma once

#include <sys/stat.h>

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "core/base/files.hpp"
#include "service/worker/messages.hpp"

namespace kiln::worker {

/// The file system as a step's tool sees it: its inputs and whatever it creates, all in memory.
/// Paths are compared as text. Safe to share between threads.
///
/// The calls give what the system call would, which is minus `errno` on failure. They give nothing
/// for a path that the request does not answer for.
class StepFiles {
 public:
  using Answer = std::optional<long>;

  /// Takes the job's inputs. The job must outlive this.
  explicit StepFiles(StepJob& job);

  Answer open(std::string_view path, int flags);
  Answer status(std::string_view path, struct stat& status);
  Answer remove(std::string_view path);

  /// The outputs that exist. An error names a file that was created but is no output.
  Result<std::map<std::string, std::string>> outputs();

 private:
  /// -ENOENT for an output or a temporary file that does not exist at present.
  Answer absent(std::string_view path) const;

  const protocol::StepSetting& setting_;
  std::mutex mutex_;
  /// An empty descriptor stands for a file that was removed.
  std::map<std::string, Descriptor, std::less<>> files_;
};

}  // namespace kiln::worker
