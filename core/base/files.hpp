#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "core/base/limits.hpp"
#include "kiln/result.hpp"

namespace kiln {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_{fd} {}
  Descriptor(Descriptor&& other) noexcept : fd_{other.release()} {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// A file mapped into memory, to read without copying. The file must not shrink meanwhile.
class MappedFile {
 public:
  explicit MappedFile(const Descriptor& file);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  /// Empty if the file could not be mapped.
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// A file that is only in memory, holds `bytes`, and is closed by `exec`. Throws `system_error`.
Descriptor memory_file(std::string_view bytes = {});
/// A path by which this process's children can open the file, even if a wrapper between them
/// closes the descriptors that it got.
std::string path_for_children(const Descriptor& file);

/// False if the process's limits would end it for a file of that size.
bool may_write_file_of(std::size_t bytes);

/// Changes whenever the file at `path` does. Empty if there is none.
std::string stamp_of(const std::string& path);

/// Reads to the end, from a pipe too. A file past `limit` is refused without being read.
Result<std::string> read_file(const std::string& path, std::size_t limit = limits::blob_bytes);
/// The same for a descriptor that is already open. `path` is for messages.
Result<std::string> read_all(int fd, std::string_view path, std::size_t limit);

/// False, with `errno` set, if not everything was written.
bool write_all(int fd, std::string_view bytes);
/// Writes as a compiler does: through links, and keeping the file's owner, mode and hard links.
/// Where a rename can do that, the file is replaced in one step, so a failure leaves it as it was.
Result<void> write_file(const std::string& path, std::string_view bytes);

/// What `errno` says.
std::string errno_text();
[[noreturn]] void throw_system_error(const char* call);

}  // namespace kiln
