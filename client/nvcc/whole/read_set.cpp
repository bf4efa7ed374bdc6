#include "client/nvcc/whole/read_set.hpp"

#include <filesystem>

#include "client/nvcc/unsupported.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

using Status = FileState::Status;

/// GCC opens a system header by its real path, so the links on the way there count. A thousand
/// headers share a few of those, which are found by dropping the ends that path and real path
/// share.
class LinkFinder {
 public:
  explicit LinkFinder(const Roots& roots) : roots_{roots} {}

  Result<void> add(std::string path, std::string real, std::set<std::string>& facts) {
    if (path == real) return {};
    const std::string whole = path;
    while (base_name(path) == base_name(real)) {
      const std::string above{contains(path, '/') ? parent_of(path) : "."};
      const std::string real_above{parent_of(real)};
      if (roots_.root_of(above) != roots_.root_of(path) ||
          roots_.root_of(real_above) != roots_.root_of(real) || resolve(above) != real_above) {
        break;
      }
      path = above;
      real = real_above;
    }
    if (resolve(path) != real) return changed_meanwhile(whole);
    if (const std::string name = roots_.portable(path); name != roots_.portable(real)) {
      facts.insert(name_of(Fact::real_path, name));
    }
    return {};
  }

 private:
  const std::string& resolve(const std::string& path) {
    const auto [known, is_new] = resolved_.try_emplace(path);
    if (std::error_code absent; is_new) known->second = std::filesystem::canonical(path, absent);
    return known->second;
  }

  const Roots& roots_;
  std::map<std::string, std::string> resolved_;
};

std::string fact_of(const std::string& path, const Roots& roots) {
  // nvcc's generated code includes these, so GCC first looks beside that code.
  const auto temporary = path_below(temporary_directory(), path);
  if (temporary &&
      (temporary->starts_with("crt/") || temporary->starts_with("fatbinary_section.h"))) {
    return name_of(Fact::temporary_file, *temporary);
  }
  return path_fact(roots.portable(path));
}

/// Whether the command was led into a root other than by its arguments, as by an `#include` of an
/// absolute path, or from a directory above it. Another checkout's nvcc would not go to its own.
bool is_tied_to_a_root(const Observations& seen, const Roots& roots) {
  const auto variable_does = [&](const std::string& name) {
    return roots.is_named_by_input(environment_variable(name.c_str()));
  };
  const auto file_does = [&](const auto& entry) {
    const auto& [path, observed] = entry;
    if (observed.stamp.type == Stamp::Type::directory) {
      return roots.is_entered_from(join_path(path, ""));
    }
    if (!observed.was_opened) return false;
    if (path.starts_with('/') && roots.is_entered_from(join_path(parent_of(path), ""))) return true;
    const auto bytes = read_file(path);
    return !bytes || roots.is_named_by_input(*bytes);
  };
  const auto prefix_does = [&](const std::string& prefix) { return roots.is_entered_from(prefix); };
  return std::ranges::any_of(seen.mapped_prefixes, prefix_does) ||
         std::ranges::any_of(seen.variables, variable_does) ||
         std::ranges::any_of(seen.paths, file_does);
}

}  // namespace

Result<ReadSet> make_read_set(const Observations& seen, std::set<std::string> facts,
                              const Roots& roots, FactFinder& finder) {
  for (const auto& [path, observed] : seen.paths) {
    if (observed.counts) facts.insert(fact_of(path, roots));
  }
  LinkFinder links{roots};
  for (const auto& [path, real] : seen.real_paths) KILN_TRY(links.add(path, real, facts));
  for (const auto& name : seen.variables) facts.insert(name_of(Fact::variable, name));
  for (const auto& name : seen.searched_programs) facts.insert(name_of(Fact::program, name));
  for (const auto& name : seen.libraries) facts.insert(name_of(Fact::library, name));
  for (const auto& path : seen.timed_files) {
    facts.insert(name_of(Fact::file_time, roots.portable(path)));
  }
  if (seen.uses_working_directory) facts.insert(name_of(Fact::working_directory));
  if (!roots.is_empty() && (seen.has_local_step || is_tied_to_a_root(seen, roots))) {
    facts.insert(name_of(Fact::place));
  }

  ReadSet reads;
  FileTable table;
  for (const std::string& name : facts) {
    finder.add(name, table);
    reads.files[name] = *table.find(name);
  }
  // After the digests, so that each is of the file that the command read.
  for (const auto& [path, observed] : seen.paths) {
    if (Stamp::of(path) != observed.stamp || observed.was_too_new) return changed_meanwhile(path);
  }
  for (const auto& [name, state] : reads.files) {
    if (state.status != Status::withheld) continue;
    return unsupported(fmt::format("{} is no plain file of at most {} MiB that Kiln may read",
                                   quote(roots.real(name)), limits::blob_bytes / limits::mib));
  }
  return reads;
}

}  // namespace kiln::nvcc
