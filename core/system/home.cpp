#include "core/system/home.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/system/environment.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

std::string home_as_named() {
  for (const auto& [name, below] :
       {std::pair{"KILN_HOME", ""}, {"XDG_CACHE_HOME", "/kiln"}, {"HOME", "/.cache/kiln"}}) {
    const std::string value = environment_variable(name);
    if (!value.empty()) return value + below;
  }
  return {};
}

struct NamedHome {
  std::string as_named = home_as_named();
  std::error_code no_working_directory{};
  std::string absolute = fs::absolute(as_named, no_working_directory);
};

/// Resolved at start-up, so that a relative path keeps its meaning after a `chdir`.
const NamedHome& home_at_start() {
  static const auto* const home = new NamedHome;  // Threads may outlive static destructors.
  return *home;
}

[[gnu::constructor]] void note_home_at_start() {
  home_at_start();
}

/// Another user could make the directory first, and would then get this user's sources and kernels.
bool is_own_directory(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         ::eaccess(path.c_str(), W_OK) == 0;
}

}  // namespace

std::string Home::default_directory() {
  const NamedHome now;
  return now.as_named == home_at_start().as_named ? home_at_start().absolute : now.absolute;
}

Result<LocalFiles> LocalFiles::of(const Home& home) {
  std::error_code unreadable;
  fs::path real = fs::weakly_canonical(home.directory, unreadable);
  if (unreadable) real = home.directory;
  const std::string name = to_hex(digest_of((real / "").native())).substr(0, 16);

  // Fixed places come first: a batch system gives each job its own TMPDIR.
  std::vector<std::string> places{"/var/tmp", "/tmp", "/dev/shm", environment_variable("TMPDIR"),
                                  home.directory};
  const std::string chosen = environment_variable("KILN_LOCAL_DIR");
  if (!chosen.empty()) places = {chosen};
  for (const std::string& place : places) {
    const std::string directory = fmt::format("{}/kiln-{}", place, ::geteuid());
    if (place.starts_with('/') && make_private_directory(directory) &&
        is_own_directory(directory)) {
      return LocalFiles{fmt::format("{}/{}", directory, name)};
    }
  }
  std::erase(places, "");
  return Error{ErrorCode::unreachable,
               fmt::format("the private service needs a directory of this user's own, and none can "
                           "be made in {}; set KILN_LOCAL_DIR to an absolute path on a local disk",
                           printable(join(places, ", ")))};
}

std::string LocalFiles::socket() const {
  return fmt::format("{}-{}-{}.sock", stem_, boot_id().substr(0, 8), kiln_version());
}

std::string boot_id() {
  const auto text = read_file("/proc/sys/kernel/random/boot_id");
  return text ? std::string{trim(*text)} : "";
}

Result<void> make_private_directory(const std::string& path) {
  fs::path directory{path};
  if (!directory.has_filename()) directory = directory.parent_path();
  std::error_code error;
  if (fs::is_directory(directory, error)) return {};
  fs::create_directories(directory.has_parent_path() ? directory.parent_path() : ".", error);
  if (!error && ::mkdir(directory.c_str(), S_IRWXU) != 0) error = {errno, std::generic_category()};
  if (std::error_code absent; fs::is_directory(directory, absent)) return {};
  return Error{ErrorCode::bad_input,
               fmt::format("cannot make the directory {}: {}", quote(path), error.message())};
}

}  // namespace kiln
