#include "core/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <system_error>

#include "core/text.hpp"

namespace kiln {
namespace {

Error cannot(std::string_view verb, std::string_view path) {
  const std::string reason = errno_text();
  return {ErrorCode::bad_input, concat("cannot ", verb, ' ', quote(path), ": ", reason)};
}

Error past_limit(std::string_view path, std::size_t limit) {
  return {ErrorCode::too_large,
          concat(quote(path), " is larger than the limit of ", limit / limits::mib, " MiB")};
}

bool write_to(const std::string& path, int flags, std::string_view bytes) {
  Descriptor file{::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666)};
  return file && write_all(file.get(), bytes) && ::close(file.release()) == 0;
}

}  // namespace

Descriptor::~Descriptor() {
  const int saved = errno;
  if (fd_ >= 0) ::close(fd_);
  errno = saved;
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
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    return write_to(path, 0, bytes) ? Result<void>{} : cannot("write", path);
  }
  std::error_code unresolved;
  std::filesystem::path target = std::filesystem::canonical(path, unresolved);
  if (unresolved) target = path;

  static std::atomic<unsigned> serial;
  const std::string draft = target.parent_path() / concat(".kiln-", ::getpid(), '-', ++serial);
  if (write_to(draft, O_CREAT | O_TRUNC | O_NOFOLLOW, bytes) &&
      ::rename(draft.c_str(), target.c_str()) == 0) {
    return {};
  }
  Error error = cannot("write", path);
  ::unlink(draft.c_str());
  return error;
}

std::string errno_text() {
  return std::generic_category().message(errno);
}

void throw_system_error(const char* call) {
  throw std::system_error{errno, std::generic_category(), call};
}

}  // namespace kiln
