#include "service/worker/step/step_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/source/paths.hpp"

namespace kiln::worker {
namespace {

constexpr std::string_view temporary_directory = "/tmp";

/// Devices that no file in memory is on.
enum : dev_t { directory_device = 0xd1d1d1, source_device };  // NOLINT(performance-enum-size)

long copy_of(const Descriptor& file) {
  return memory_file(MappedFile{file}.bytes()).release();
}

}  // namespace

StepFiles::StepFiles(StepJob& job)
    : setting_{job.setting},
      own_prefix_{
          fmt::format("{}/{}{:08x}_", temporary_directory, neutral::temporary, job.process_id)} {
  for (const auto& [name, status] : setting_.sources) sources_.emplace(resolve(name), status);
  for (const std::string& name : setting_.outputs) files_[resolve(name)].output_name = name;
  for (const auto& [name, bytes] : std::exchange(job.inputs, {})) {
    files_[resolve(name)] = {memory_file(bytes), true};
  }
}

StepFiles::Answer StepFiles::open(std::string_view path, int flags) {
  // ptxas lists this to remove its own files, which go with the process anyway.
  if (path == temporary_directory) return -ENOENT;
  const std::scoped_lock lock{mutex_};
  const std::string name = resolve(path);
  const File* file = existing(name);
  // Readers get a copy, since duplicates of a descriptor share their position.
  if ((flags & O_ACCMODE) == O_RDONLY) return file ? copy_of(file->content) : absent(name);
  if (file && (flags & O_EXCL)) return -EEXIST;
  // Anything else would change a file of the caller's, or depend on what it holds.
  const bool starts_empty = (flags & O_CREAT) && (flags & (O_TRUNC | O_EXCL));
  if (!starts_empty || (file && file->is_input)) return std::nullopt;
  return ::dup((files_[name].content = memory_file()).get());
}

StepFiles::Answer StepFiles::status(std::string_view path, struct stat& status) {
  const std::scoped_lock lock{mutex_};
  status = {};
  if (path == "." || path == setting_.directory || path == setting_.shell_directory) {
    status.st_dev = directory_device;
    status.st_mode = S_IFDIR | S_IRWXU;
    return 0;
  }
  const std::string name = resolve(path);
  if (const File* file = existing(name)) {
    if (::fstat(file->content.get(), &status) != 0) return std::nullopt;
    status.st_atim = status.st_mtim = status.st_ctim = {};
    return 0;
  }
  const auto source = sources_.find(name);
  if (source == sources_.end()) return absent(name);
  if (!source->second) return -ENOENT;
  status.st_dev = source_device;
  status.st_ino = 1 + std::distance(sources_.begin(), source);
  status.st_mode = S_IFREG | S_IRUSR;
  status.st_size = static_cast<off_t>(source->second->size);
  status.st_mtime = static_cast<time_t>(source->second->modified);
  return 0;
}

StepFiles::Answer StepFiles::remove(std::string_view path) {
  const std::scoped_lock lock{mutex_};
  const std::string name = resolve(path);
  File* file = existing(name);
  if (!file) return absent(name);
  if (file->is_input) return std::nullopt;
  file->content = {};
  return 0;
}

Result<std::map<std::string, std::string>> StepFiles::outputs() {
  const std::scoped_lock lock{mutex_};
  std::map<std::string, std::string> outputs;
  for (const auto& [name, file] : files_) {
    if (!file.content || file.is_input || name.starts_with(own_prefix_)) continue;
    if (file.output_name.empty()) {
      return Error{.message =
                       fmt::format("writes {}, which is not among its outputs", quote(name))};
    }
    outputs.emplace(file.output_name, MappedFile{file.content}.bytes());
  }
  return outputs;
}

std::string StepFiles::resolve(std::string_view path) const {
  return std::filesystem::path{join_path(setting_.directory, path)}.lexically_normal();
}

StepFiles::File* StepFiles::existing(const std::string& name) {
  const auto found = files_.find(name);
  return found != files_.end() && found->second.content ? &found->second : nullptr;
}

StepFiles::Answer StepFiles::absent(const std::string& name) const {
  if (files_.contains(name) || name.starts_with(own_prefix_)) return -ENOENT;
  return std::nullopt;
}

}  // namespace kiln::worker
