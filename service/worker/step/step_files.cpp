#include "service/worker/step/step_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "core/base/text.hpp"

namespace kiln::worker {
namespace {

/// Devices that no file in memory is on.
enum : dev_t { directory_device = 0xd1d1d1, source_device };

long copy_of(const Descriptor& file) {
  return memory_file(MappedFile{file}.bytes()).release();
}

}  // namespace

StepFiles::StepFiles(StepJob& job) : setting_{job.setting} {
  for (const auto& [name, bytes] : std::exchange(job.inputs, {})) {
    files_.emplace(name, memory_file(bytes));
  }
}

StepFiles::Answer StepFiles::open(std::string_view path, int flags) {
  const std::scoped_lock lock{mutex_};
  const auto found = files_.find(path);
  const bool exists = found != files_.end() && found->second;
  // Readers get a copy, since duplicates of a descriptor share their position.
  if ((flags & O_ACCMODE) == O_RDONLY) return exists ? copy_of(found->second) : absent(path);
  if (exists && (flags & O_EXCL)) return -EEXIST;
  // Anything else would change a file of the caller's, or depend on what it holds.
  const bool starts_empty = (flags & O_CREAT) && (flags & (O_TRUNC | O_EXCL));
  if (!starts_empty || setting_.inputs.contains(std::string{path})) return std::nullopt;
  const Descriptor& file = files_[std::string{path}] = memory_file();
  return ::dup(file.get());
}

StepFiles::Answer StepFiles::status(std::string_view path, struct stat& status) {
  const std::scoped_lock lock{mutex_};
  status = {};
  if (path == "." || path == setting_.directory || path == setting_.shell_directory) {
    status.st_dev = directory_device;
    status.st_mode = S_IFDIR | S_IRWXU;
    return 0;
  }
  if (const auto found = files_.find(path); found != files_.end() && found->second) {
    if (::fstat(found->second.get(), &status) != 0) return std::nullopt;
    status.st_atim = status.st_mtim = status.st_ctim = {};
    return 0;
  }
  const auto source = setting_.sources.find(std::string{path});
  if (source == setting_.sources.end()) return absent(path);
  if (!source->second) return -ENOENT;
  status.st_dev = source_device;
  status.st_ino = 1 + std::distance(setting_.sources.begin(), source);
  status.st_mode = S_IFREG | S_IRUSR;
  status.st_size = static_cast<off_t>(source->second->size);
  status.st_mtime = static_cast<time_t>(source->second->modified);
  return 0;
}

StepFiles::Answer StepFiles::remove(std::string_view path) {
  const std::scoped_lock lock{mutex_};
  const auto found = files_.find(path);
  if (found == files_.end() || !found->second) return absent(path);
  if (setting_.inputs.contains(found->first)) return std::nullopt;
  found->second = {};
  return 0;
}

Result<std::map<std::string, std::string>> StepFiles::outputs() {
  const std::scoped_lock lock{mutex_};
  std::map<std::string, std::string> outputs;
  for (const auto& [path, file] : files_) {
    if (!file || setting_.inputs.contains(path)) continue;
    if (!contains(setting_.outputs, path)) {
      return Error{.message =
                       fmt::format("writes {}, which is not among its outputs", quote(path))};
    }
    outputs.emplace(path, MappedFile{file}.bytes());
  }
  return outputs;
}

StepFiles::Answer StepFiles::absent(std::string_view path) const {
  if (files_.contains(path) || contains(setting_.outputs, path)) return -ENOENT;
  return std::nullopt;
}

}  // namespace kiln::worker
