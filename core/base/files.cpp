#include "core/base/files.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <system_error>

#include "core/base/text.hpp"

namespace kiln {
namespace {

Error cannot(std::string_view verb, std::string_view path) {
  const std::string reason = errno_text();
  return {ErrorCode::bad_input, fmt::format("cannot {} {}: {}", verb, quote(path), reason)};
}

Error past_limit(std::string_view path, std::size_t limit) {
  return {ErrorCode::too_large,
          fmt::format("{} is larger than the limit of {} MiB", quote(path), limit / limits::mib)};
}

bool write_and_close(Descriptor file, std::string_view bytes) {
  return file && write_all(file.get(), bytes) && ::close(file.release()) == 0;
}

Descriptor open_for_writing(const std::string& path, int flags) {
  return Descriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666)};
}

/// Whether renaming a new file over this one loses nothing: no hard link, and no other owner.
bool can_be_replaced(const struct stat& file) {
  return file.st_nlink == 1 && file.st_uid == ::geteuid();
}

/// Follows symbolic links to a path that need not exist. Empty if they lead to an open descriptor,
/// as /dev/stdout does, since the descriptor's holder would not see a replaced file.
std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  for (int links = 0; links < most_links; ++links) {
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
    if (no_link) return path;
    struct statfs disk{};
    if (::statfs((path.parent_path() / ".").c_str(), &disk) != 0) break;
    if (disk.f_type == PROC_SUPER_MAGIC) break;
    path = path.parent_path() / target;
  }
  return {};
}

/// Writes a temporary file beside the target and renames it. On failure, `errno` is set.
bool replace(const std::filesystem::path& target, std::string_view bytes,
             const std::optional<struct stat>& old) {
  // Process ids repeat between containers and machines that share a directory.
  std::uint64_t random = 0;
  if (::getentropy(&random, sizeof random) != 0) return false;
  const std::string draft = target.parent_path() / fmt::format(".kiln-{}", random);
  Descriptor file = open_for_writing(draft, O_EXCL);
  if (!file) return false;
  const bool is_like_old = !old || (::fchown(file.get(), old->st_uid, old->st_gid) == 0 &&
                                    ::fchmod(file.get(), old->st_mode & ACCESSPERMS) == 0);
  if (is_like_old && write_and_close(std::move(file), bytes) &&
      ::rename(draft.c_str(), target.c_str()) == 0) {
    return true;
  }
  const int cause = errno;
  ::unlink(draft.c_str());
  errno = cause;
  return false;
}

}  // namespace

Descriptor::~Descriptor() {
  const int saved = errno;
  if (fd_ >= 0) ::close(fd_);
  errno = saved;
}

MappedFile::MappedFile(const Descriptor& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  const void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start != MAP_FAILED) bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

Descriptor memory_file(std::string_view bytes) {
  Descriptor file{::memfd_create("kiln", MFD_CLOEXEC)};
  if (!file || !write_all(file.get(), bytes) || ::lseek(file.get(), 0, SEEK_SET) != 0) {
    throw_system_error("memfd_create");
  }
  return file;
}

std::string path_for_children(const Descriptor& file) {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), file.get());
}

bool may_write_file_of(std::size_t bytes) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

std::string stamp_of(const std::string& path) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return {};
  return fmt::format("{} {} {} {}.{} {}.{}", file.st_dev, file.st_ino, file.st_size,
                     file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return cannot("read", path);
  return read_all(file.get(), path, limit);
}

Result<std::string> read_all(int fd, std::string_view path, std::size_t limit) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) return cannot("read", path);
  const auto expected = static_cast<std::size_t>(status.st_size);
  if (expected > limit) return past_limit(path, limit);

  std::string bytes(expected + 1, '\0');
  std::size_t filled = 0;
  while (filled <= limit) {
    if (filled == bytes.size()) bytes.resize(std::min(limit, 2 * filled + 4096) + 1);
    const ssize_t count = TEMP_FAILURE_RETRY(::read(fd, &bytes[filled], bytes.size() - filled));
    if (count < 0) return cannot("read", path);
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += count;
  }
  return past_limit(path, limit);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

Result<void> write_file(const std::string& path, std::string_view bytes) {
  std::optional<struct stat> old{std::in_place};
  if (::stat(path.c_str(), &*old) != 0) old.reset();
  const auto target = follow_links(path);
  const bool has_name = !target.empty() && (!old || S_ISREG(old->st_mode));
  const auto in_place = [&] { return write_and_close(open_for_writing(path, O_TRUNC), bytes); };
  // A read-only directory or a mount point prevents a rename, and a read-only file prevents
  // writing in place. So each way falls back on the other, unless the disk itself is the trouble.
  const auto may_try_other = [] {
    return !contains(std::array{ENOSPC, EDQUOT, EFBIG, EIO}, errno);
  };

  const bool is_written =
      has_name && (!old || can_be_replaced(*old))
          ? replace(target, bytes, old) || (may_try_other() && in_place())
          : in_place() || (has_name && may_try_other() && replace(target, bytes, std::nullopt));
  return is_written ? Result<void>{} : cannot("write", path);
}

std::string errno_text() {
  return std::generic_category().message(errno);
}

void throw_system_error(const char* call) {
  throw std::system_error{errno, std::generic_category(), call};
}

}  // namespace kiln
