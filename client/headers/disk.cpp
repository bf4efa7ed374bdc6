#include "client/headers/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

std::int64_t nanoseconds_of(const timespec& time) {
  // A time far from 1970 may overflow, but stamps are only compared for equality.
  constexpr std::uint64_t per_second = 1'000'000'000;
  return static_cast<std::int64_t>(time.tv_sec * per_second + time.tv_nsec);
}

std::string cache_key(const Stamp& stamp) {
  return fmt::format("{}:{}", stamp.inode.first, stamp.inode.second);
}

bool is_denied(int error) {
  return error == EACCES || error == EPERM;
}

}  // namespace

Result<Reading> read_with_stamp(const std::string& path, std::size_t limit) {
  // By now the path may be a pipe, which must not keep the caller waiting.
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    return Error{is_denied(errno) ? ErrorCode::forbidden : ErrorCode::bad_input, errno_text()};
  }
  auto bytes = KILN_TRY(read_all(file.get(), path, limit));
  return Reading{Stamp::from(status), std::move(bytes)};
}

Stamp Stamp::from(const struct stat& status) {
  const Inode inode{status.st_dev, status.st_ino};
  if (S_ISDIR(status.st_mode)) return {Type::directory, inode};
  if (!S_ISREG(status.st_mode)) return {Type::other};
  return {Type::file, inode, status.st_size, nanoseconds_of(status.st_mtim),
          nanoseconds_of(status.st_ctim)};
}

Stamp Stamp::from_error(int error) {
  if (is_denied(error)) return {Type::denied};
  const bool is_absent =
      error == ENOENT || error == ENOTDIR || error == ELOOP || error == ENAMETOOLONG;
  return {is_absent ? Type::nothing : Type::unknown};
}

Stamp Stamp::of(const std::string& path) {
  return of(AT_FDCWD, path.empty() ? "." : path.c_str());
}

Stamp Stamp::of(int directory, const char* path) {
  struct stat status{};
  return ::fstatat(directory, path, &status, 0) == 0 ? from(status) : from_error(errno);
}

bool Stamp::is_settled() const {
  using namespace std::chrono;
  const auto long_ago = system_clock::now().time_since_epoch() - seconds{2};
  return type != Type::unknown && nanoseconds{std::max(modified, changed)} < long_ago;
}

Result<std::shared_ptr<const ScannedFile>> HeaderReader::scan(const std::string& path,
                                                              const Stamp& stamp, Depth depth) {
  if (auto known = settled_.find(cache_key(stamp));
      known && (*known)->stamp == stamp && (*known)->depth >= depth) {
    return *std::move(known);
  }
  const bool was_settled = stamp.is_settled();
  const auto reading = KILN_TRY(read_with_stamp(path, limits::source_bytes));
  auto file = std::make_shared<const ScannedFile>(
      ScannedFile{reading.stamp, digest_of(reading.bytes), depth,
                  depth == Depth::directives ? scan_directives(reading.bytes) : Directives{}});

  if (was_settled && file->stamp == stamp) {
    settled_.put(cache_key(stamp), file, file->directives.memory_bytes());
  }
  return file;
}

std::optional<std::string> HeaderReader::bytes(const std::string& path, const ScannedFile& file) {
  auto reading = read_with_stamp(path, limits::source_bytes);
  if (reading && digest_of(reading->bytes) == file.digest) return std::move(reading->bytes);
  settled_.erase(cache_key(file.stamp));
  return std::nullopt;
}

}  // namespace kiln
