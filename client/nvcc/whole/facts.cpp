#include "client/nvcc/whole/facts.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <boost/algorithm/string/split.hpp>
#include <filesystem>

#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;
using Status = FileState::Status;

// Stored read sets hold these words.
constexpr auto fact_words = std::to_array<std::string_view>(
    {"variable ", "program ", "library ", "real path of ", "time of ", "temporary file ",
     "working directory", "place of the checkout", "terminal"});
static_assert(fact_words.size() == static_cast<std::size_t>(Fact::terminal) + 1);

bool is_path_fact(std::string_view name) {
  return name.starts_with('/') || name.starts_with("./");
}

std::int64_t modified_second(const Stamp& stamp) {
  return stamp.modified / 1'000'000'000;
}

/// The first file of that name in the variable's directories.
std::optional<std::string> search(const char* variable, const std::string& name, int access) {
  const std::string list = environment_variable(variable);
  for (const std::string& directory : search_directories(list)) {
    std::string path = join_path(directory, name);
    if (::access(path.c_str(), access) == 0 && Stamp::of(path).type == Stamp::Type::file) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string name_of(Fact fact, std::string_view subject) {
  return fmt::format("{}{}", fact_words.at(static_cast<std::size_t>(fact)), subject);
}

std::string path_fact(std::string_view path) {
  return path.starts_with('/') ? std::string{path} : fmt::format("./{}", path);
}

Difference for_caller(Difference difference, const Roots& roots) {
  auto& [what, subject, before, now] = difference;
  if (what != "header") return difference;
  if (subject.starts_with(name_of(Fact::real_path)) ||
      subject == name_of(Fact::working_directory)) {
    return {roots.with_real_paths(subject) + ", which KILN_PREFIX_MAP can rename,"};
  }
  if (!is_path_fact(subject)) return {roots.with_real_paths(subject)};
  what = "file";
  subject = subject.starts_with('/') ? roots.real(subject) : subject.substr(2);
  return difference;
}

std::string temporary_directory() {
  std::string named = environment_variable("TMPDIR");
  named.erase(named.find_last_not_of('/') + 1);
  return named.empty() ? "/tmp" : named;
}

std::vector<std::string> search_directories(std::string_view list) {
  std::vector<std::string> directories;
  if (!list.empty()) boost::split(directories, list, [](char c) { return c == ':'; });
  return directories;
}

void FactFinder::add(const std::string& name, FileTable& table) {
  if (is_path_fact(name)) {
    add_path(name, table);
    return;
  }
  const auto* words =
      std::ranges::find_if(fact_words, [&](auto each) { return name.starts_with(each); });
  if (words == fact_words.end()) {  // A later release has recorded it.
    table.files[name] = {Status::withheld};
    return;
  }
  const auto value =
      value_of(static_cast<Fact>(words - fact_words.begin()), name.substr(words->size()));
  table.files[name] = value ? FileState{Status::found, digest_of(*value)} : FileState{};
}

void FactFinder::add_path(const std::string& name, FileTable& table) {
  const std::size_t slash = name.rfind('/');
  const std::string_view directory{name.data(), slash};
  const char* rest = &name[slash + 1];
  // The directory of a root, such as /kiln, is nowhere.
  if (directory.empty() || directory == neutral::root || !*rest) {
    const std::string path = roots_.real(name);
    table.files.try_emplace(name, state_at(path, Stamp::of(path)));
    return;
  }
  if (is_directory_absent_ && path_below(directory_name_, name)) return;
  if (directory != directory_name_) {
    directory_name_ = directory;
    const std::string real = roots_.real(directory);
    directory_ = Descriptor{::open(real.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    is_directory_absent_ = !directory_ && errno == ENOENT;
    // One entry answers for all the headers that were looked for there.
    if (is_directory_absent_) table.files[directory_name_] = {Status::no_directory};
  }
  if (is_directory_absent_) return;
  const Stamp stamp = directory_ ? Stamp::of(directory_.get(), rest) : Stamp::of(roots_.real(name));
  table.files.try_emplace(
      table.files.end(), name,
      stamp.type == Stamp::Type::nothing ? FileState{} : state_at(roots_.real(name), stamp));
}

FileState FactFinder::state_at(const std::string& path, const Stamp& stamp) {
  const auto found = [&](const BlobDigest& digest, const Inode& sameness) {
    const auto next = static_cast<std::uint32_t>(identities_.size() + 1);
    return FileState{Status::found, digest,
                     identities_.try_emplace({digest, sameness}, next).first->second};
  };
  switch (stamp.type) {
    case Stamp::Type::nothing:
      return {};
    case Stamp::Type::directory:  // GCC drops an -I that is the same directory as another.
      return found({}, stamp.inode);
    case Stamp::Type::file:
      // For `#pragma once`, GCC takes equal files that were written in one second for one file.
      if (const auto digest = digests_.digest_of_file(path, stamp)) {
        return found(*digest, {modified_second(stamp), 0});
      }
      [[fallthrough]];
    default:
      return {Status::withheld};
  }
}

std::optional<std::string> FactFinder::value_of(Fact fact, const std::string& subject) const {
  const auto portable = [&](const std::optional<std::string>& path) {
    return path ? std::optional{roots_.portable(*path)} : std::nullopt;
  };
  std::error_code absent;
  switch (fact) {
    case Fact::variable: {
      const char* value = std::getenv(subject.c_str());
      return value ? std::optional<std::string>{value} : std::nullopt;
    }
    case Fact::program:
      return portable(search("PATH", subject, X_OK));
    case Fact::library:
      return portable(search("LD_LIBRARY_PATH", subject, R_OK));
    case Fact::real_path:
      return roots_.portable(fs::canonical(roots_.real(subject), absent).native());
    case Fact::file_time:
      return std::to_string(modified_second(Stamp::of(roots_.real(subject))));
    case Fact::temporary_file: {
      // A digest would not cover what a directory holds, so anything there belongs to one place.
      std::string path = join_path(temporary_directory(), subject);
      return fs::exists(path, absent) ? std::optional{std::move(path)} : std::nullopt;
    }
    case Fact::working_directory: {
      const std::string own = roots_.portable(fs::current_path(absent).native());
      const std::string other = roots_.portable(shell_directory());
      return other.empty() || other == own ? own : own + '\0' + other;
    }
    case Fact::place:
      return join(std::array{fs::current_path(absent).native(), shell_directory(), output_,
                             roots_.directories()},
                  std::string(1, '\0'));
    case Fact::terminal:
      return ::isatty(STDERR_FILENO) ? environment_variable("TERM") : "";
  }
  return std::nullopt;
}

}  // namespace kiln::nvcc
