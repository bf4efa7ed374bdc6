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
/// Safe to share between threads.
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
  struct File {
    Descriptor content;  ///< Empty while the file does not exist.
    bool is_input = false;
    std::string output_name{};  ///< As the request has it.
  };

  /// The tools put the working directory before some paths, and not before others.
  std::string resolve(std::string_view path) const;
  File* existing(const std::string& name);
  /// -ENOENT for an output or a temporary file.
  Answer absent(const std::string& name) const;

  const protocol::StepSetting& setting_;
  const std::string own_prefix_;  ///< Of the temporary files that are named after the process.
  std::mutex mutex_;
  // Both by their resolved names.
  std::map<std::string, File> files_;
  std::map<std::string, std::optional<protocol::SourceStatus>> sources_;
};

}  // namespace kiln::worker
