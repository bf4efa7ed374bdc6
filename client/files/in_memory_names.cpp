#include "client/files/in_memory_names.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "core/paths.hpp"

namespace kiln {
namespace {

/// Names, to be found by any path that is the same as text or on disk: NVRTC goes by either.
class NameIndex {
 public:
  void add(const std::string& name) {
    base_names_.emplace(base_name(name));
    by_text_.emplace(tidy(name), name);
    if (const auto inode = inode_of(name)) by_inode_.emplace(*inode, name);
  }

  std::optional<std::string> find(const std::string& path, bool may_exist = true) const {
    if (base_names_.contains(base_name(path))) {
      if (const auto named = by_text_.find(tidy(path)); named != by_text_.end()) {
        return named->second;
      }
    }
    const auto inode = may_exist && !by_inode_.empty() ? inode_of(path) : std::nullopt;
    const auto named = inode ? by_inode_.find(*inode) : by_inode_.end();
    return named == by_inode_.end() ? std::nullopt : std::optional{named->second};
  }

 private:
  using Inode = std::pair<dev_t, ino_t>;

  static std::optional<Inode> inode_of(const std::string& path) {
    struct stat file{};
    if (::stat(path.c_str(), &file) != 0) return std::nullopt;
    return Inode{file.st_dev, file.st_ino};
  }

  std::string tidy(const std::string& path) const { return (directory_ / path).lexically_normal(); }

  std::error_code no_directory_;
  std::filesystem::path directory_ = std::filesystem::current_path(no_directory_);
  std::set<std::string, std::less<>> base_names_;  // Spares most paths the tidying.
  std::map<std::string, std::string> by_text_;
  std::map<Inode, std::string> by_inode_;
};

}  // namespace

std::optional<std::string> name_reached_by_path(const std::string& program,
                                                std::span<const protocol::NamedHeader> headers,
                                                const DiskLookups& lookups) {
  // The service knows the headers by the caller's names, and the program by another.
  if (lookups.included.contains(program)) return program;
  NameIndex names;
  for (const auto& [name, text] : headers) {
    if (path_below(neutral::root, name)) return name;
    names.add(name);
  }
  if (auto name = names.find(program)) return name;
  names.add(program);

  for (const std::string& header : lookups.pre_includes) {
    if (!header.starts_with('/')) continue;
    if (auto name = names.find(lookups.paths.real(header))) return name;
  }
  for (const auto& [path, state] : lookups.table.files) {
    if (auto name = names.find(lookups.paths.real(path), state.digest.has_value())) return name;
  }
  return std::nullopt;
}

}  // namespace kiln
