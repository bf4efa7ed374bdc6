#include "client/headers/in_memory_names.hpp"

#include <filesystem>
#include <unordered_map>

#include "core/source/paths.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

/// By spelling or by inode, since NVRTC compares both.
bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  const auto as_text = [&](const fs::path& path) {
    return fs::absolute(path, absent).lexically_normal();
  };
  return as_text(one) == as_text(other) || fs::equivalent(one, other, absent);
}

}  // namespace

std::optional<std::string> name_reached_by_path(const std::string& program,
                                                std::span<const protocol::NamedHeader> headers,
                                                const DiskLookups& lookups) {
  // The program has a neutral name on the service, so an `#include` of its real name would miss it.
  if (lookups.included.contains(program)) return program;
  std::unordered_multimap<std::string_view, const std::string*> by_base_name;
  for (const auto& [name, text] : headers) {
    if (path_below(neutral::root, name)) return name;
    if (base_name(name) == base_name(program) && is_same_file(name, program)) return name;
    by_base_name.emplace(base_name(name), &name);
  }
  by_base_name.emplace(base_name(program), &program);
  // A symbolic or hard link may give the file another base name.
  for (const auto& [base, name] : by_base_name) {
    const Stamp stamp = Stamp::of(*name);
    if (stamp.type == Stamp::Type::file && lookups.identities.contains(stamp.inode)) return *name;
  }

  const auto name_of = [&](const std::string& path) -> std::optional<std::string> {
    for (auto [named, end] = by_base_name.equal_range(base_name(path)); named != end; ++named) {
      if (is_same_file(*named->second, lookups.paths.real(path))) return *named->second;
    }
    return std::nullopt;
  };
  for (const std::string& header : lookups.pre_includes) {
    if (auto name = header.starts_with('/') ? name_of(header) : std::nullopt) return name;
  }
  for (const auto& [path, state] : lookups.table.files) {
    if (auto name = name_of(path)) return name;
  }
  return std::nullopt;
}

}  // namespace kiln
