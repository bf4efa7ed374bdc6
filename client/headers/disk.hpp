#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "client/headers/directives.hpp"
#include "core/base/digest.hpp"
#include "core/base/limits.hpp"
#include "core/base/lru_cache.hpp"

namespace kiln {

using Inode = std::pair<std::uint64_t, std::uint64_t>;  ///< The device, and the number on it.

/// What one `stat` says of a path.
struct Stamp {
  enum class Type : std::uint8_t { nothing, file, directory, other, denied, unknown };

  static Stamp of(const std::string& path);
  /// `path` is relative to the open directory.
  static Stamp of(int directory, const char* path);
  static Stamp from(const struct stat& status);
  /// For a `stat` that failed with this `errno`.
  static Stamp from_error(int error);

  /// Whether any later change is sure to give another stamp. File times are coarse, so a file that
  /// changed a moment ago can change again without a trace.
  bool is_settled() const;
  bool operator==(const Stamp&) const = default;

  Type type = Type::nothing;
  Inode inode{};
  // Only for a file. The times are in nanoseconds.
  std::int64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;
};

struct Reading {
  Stamp stamp;  ///< From before the bytes were read, so a change in between shows later.
  std::string bytes;
};

/// Never waits for a pipe. The error is `forbidden` if the file may not be read.
Result<Reading> read_with_stamp(const std::string& path, std::size_t limit);

/// How much is to be learned of a file. Scanning takes several times as long as hashing.
enum class Depth : std::uint8_t { digest, directives };

struct ScannedFile {
  Stamp stamp;
  BlobDigest digest;
  Depth depth = Depth::directives;
  Directives directives;
};

/// Hashes and scans headers. Results are kept while the stamp is the same, so kernels with
/// different includes read a common header once. Safe to share between threads.
class HeaderReader {
 public:
  /// `stamp` is that of `path` just now. The error is `forbidden` if the file may not be read.
  Result<std::shared_ptr<const ScannedFile>> scan(const std::string& path, const Stamp& stamp,
                                                  Depth depth = Depth::directives);
  /// The bytes that `file` was made from. Empty if they are no longer what `path` holds.
  std::optional<std::string> bytes(const std::string& path, const ScannedFile& file);

 private:
  LruCache<std::string, std::shared_ptr<const ScannedFile>> settled_{32 * limits::mib};
};

}  // namespace kiln
