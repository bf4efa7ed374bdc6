#include "cache/store/data_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "core/base/text.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_prefix = "format-";

/// Empty if the directory cannot be read.
std::vector<fs::path> files_in(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator file{directory, error}; !error && file != fs::directory_iterator{};
       file.increment(error)) {
    files.push_back(file->path());
  }
  return files;
}

std::uint64_t bytes_in(const fs::path& directory, std::string_view name_prefix) {
  std::uint64_t total = 0;
  for (const fs::path& file : files_in(directory)) {
    std::error_code error;
    const std::uint64_t size = fs::file_size(file, error);
    if (!error && file.filename().string().starts_with(name_prefix)) total += size;
  }
  return total;
}

unsigned newest_format_in(const fs::path& directory) {
  unsigned newest = 0;
  for (const fs::path& file : files_in(directory)) {
    const std::string name = file.filename();
    if (!name.starts_with(format_prefix)) continue;
    newest =
        std::max(newest, parse_number<unsigned>(name.substr(format_prefix.size())).value_or(0));
  }
  return newest;
}

Descriptor create(const fs::path& file) {
  return Descriptor{::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
}

}  // namespace

Result<DataDirectory> DataDirectory::claim(const fs::path& path) {
  const auto refusal = [&](ErrorCode code, std::string_view reason) {
    return Error{code,
                 fmt::format("cannot use the data directory {}: {}", quote(path.string()), reason)};
  };
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  if (error) return refusal(ErrorCode::internal, error.message());

  // A lock on the directory itself can be had on a read-only disk too.
  Descriptor lock{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!lock || ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return refusal(ErrorCode::busy, "another kilnd is using it");
    return refusal(ErrorCode::internal, errno_text());
  }
  if (const unsigned found = newest_format_in(path); found > format) {
    return refusal(ErrorCode::unsupported,
                   fmt::format("a newer Kiln wrote it in format {}, and this one reads format {}; "
                               "nothing in it was changed",
                               found, format));
  }
  return DataDirectory{path, std::move(lock)};
}

bool DataDirectory::holds_data() const {
  return std::ranges::any_of(files_in(database()), [](const fs::path& file) {
    return file.extension() == ".sst" || file.extension() == ".log";
  });
}

std::uint64_t DataDirectory::database_bytes() const {
  return bytes_in(database(), "");
}

Result<void> DataDirectory::try_writing(std::uint64_t bytes) const {
  const fs::path probe = path_ / "probe";
  const Descriptor file = create(probe);
  if (!file) return Error{ErrorCode::internal, errno_text()};
  ::unlink(probe.c_str());
  errno = ::posix_fallocate(file.get(), 0, static_cast<off_t>(bytes));
  if (errno != 0) return Error{ErrorCode::internal, errno_text()};
  return {};
}

Result<void> DataDirectory::mark_in_use() const {
  if (!create(path_ / fmt::format("{}{}", format_prefix, format)) ||
      (::mkdir(database().c_str(), 0700) != 0 && errno != EEXIST) ||
      (::unlink((path_ / "closed").c_str()) != 0 && errno != ENOENT)) {
    return Error{ErrorCode::internal, errno_text()};
  }
  return {};
}

void DataDirectory::mark_closed() const {
  // Without the file, the next start merely has one check less.
  std::ignore = write_file(path_ / "closed", std::to_string(bytes_in(database(), "MANIFEST-")));
}

bool DataDirectory::manifest_changed_since_close() const {
  const auto text = read_file(path_ / "closed", 32);
  const auto size = text ? parse_number<std::uint64_t>(*text) : std::nullopt;
  return size && holds_data() && *size != bytes_in(database(), "MANIFEST-");
}

bool DataDirectory::set_aside(const fs::path& directory) const {
  std::error_code error;
  if (!fs::exists(directory, error)) return false;
  fs::remove_all(damaged(), error);
  fs::rename(directory, damaged(), error);
  return !error;
}

}  // namespace kiln
