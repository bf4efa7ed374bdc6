#include "client/headers/path_map.hpp"

#include <filesystem>

#include "client/headers/path_text.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

/// Tidy, and with no slash at the end unless it is the root.
std::string tidy_directory(std::string_view absolute) {
  std::string tidy = tidy_path(absolute);
  if (tidy.size() > 1 && tidy.ends_with('/')) tidy.pop_back();
  return tidy;
}

/// Names directories for a compile whose output records them.
class RecordedNames {
 public:
  static Result<RecordedNames> make(std::span<const std::string> prefix_map) {
    RecordedNames names;
    std::error_code error;
    names.working_directory_ = std::filesystem::current_path(error);
    if (error) {
      return Error{ErrorCode::bad_input, "cannot find the working directory: " + error.message()};
    }
    for (const std::string& pair : prefix_map) {
      const auto [old_name, new_name] = KILN_TRY(parse_prefix_pair(pair));
      // The compiler would put its working directory in front of a relative name anyway.
      names.renames_.emplace_back(names.absolute(old_name), join_path(neutral::mapped, new_name));
    }
    return names;
  }

  std::string absolute(std::string_view directory) const {
    return tidy_directory(join_path(working_directory_, directory));
  }

  std::string seen(std::string_view directory) const {
    std::string name = absolute(directory);
    const std::string inside = name + '/';
    for (const auto& [old_name, new_name] : renames_) {
      if (const auto rest = path_below(old_name, inside)) {
        name = fmt::format("{}/{}", new_name, *rest);
      }
    }
    return harmless_path(tidy_directory(name));
  }

 private:
  std::string working_directory_;
  std::vector<std::pair<std::string, std::string>> renames_;
};

}  // namespace

Result<PathMap> PathMap::make(std::string_view source_path, CompileOptions& options,
                              std::span<const std::string> prefix_map) {
  std::optional<RecordedNames> recorded;
  if (options.records_paths()) recorded = KILN_TRY(RecordedNames::make(prefix_map));

  PathMap map;
  const auto add = [&](std::string_view directory, std::string_view neutral_name) {
    map.roots_.push_back(recorded ? Root{recorded->seen(directory), recorded->absolute(directory)}
                                  : Root{std::string{neutral_name}, std::string{directory}});
    const std::string& seen = map.roots_.back().seen;
    map.by_name_.try_emplace(seen, map.roots_.size() - 1);
    map.longest_name_ = std::max(map.longest_name_, seen.size());
    return seen;
  };
  add("", neutral::working);
  const std::string_view name = base_name(source_path);
  map.program_ = join_path(add(parent_of(source_path), neutral::source),
                           name.empty() ? "kernel.cu" : harmless_path(name));

  std::map<std::string, std::string> includes;
  for (std::string& directory : options.include_directories) {
    const auto [entry, is_new] = includes.try_emplace(directory);
    if (is_new) {
      entry->second = add(directory, fmt::format("{}/include{}", neutral::root, includes.size()));
    }
    directory = entry->second;
  }
  std::size_t count = 0;
  for (std::string& header : options.pre_includes) {
    if (!header.starts_with('/')) continue;  // It is searched for, like any other include.
    header = join_path(add(parent_of(header), fmt::format("{}/pre{}", neutral::root, ++count)),
                       base_name(header));
  }

  if (recorded) KILN_TRY(map.check_unambiguous());
  return map;
}

// Checking each root against the nearest enclosing root covers all the outer ones too.
Result<void> PathMap::check_unambiguous() const {
  for (const Root& inner : roots_) {
    const Root* outer = find_root(inner.seen);
    if (outer == &inner) outer = find_root(parent_of(inner.seen));
    if (!outer) continue;
    const std::string inside = inner.seen + '/';
    const std::string real =
        fmt::format("{}/{}", outer->real, path_below(outer->seen, inside).value_or(""));
    if (harmless_path(tidy_directory(real)) == harmless_path(inner.real)) continue;
    return Error{
        ErrorCode::bad_option,
        fmt::format("the prefix map puts both {} and {} under {}; give each a name of its own",
                    quote(outer->real), quote(inner.real), quote(outer->seen))};
  }
  return {};
}

const PathMap::Root* PathMap::find_root(std::string_view seen) const {
  // `seen` may be the rest of a long log.
  if (seen.size() > longest_name_) seen = parent_of(seen.substr(0, longest_name_ + 1));
  for (; !seen.empty(); seen = seen == "/" ? "" : parent_of(seen)) {
    if (const auto named = by_name_.find(seen); named != by_name_.end()) {
      return &roots_[named->second];
    }
  }
  return nullptr;
}

std::string_view PathMap::root_of(std::string_view seen) const {
  const Root* root = find_root(seen);
  return root ? std::string_view{root->seen} : std::string_view{};
}

std::string PathMap::real(std::string_view seen) const {
  const Root* root = find_root(seen);
  if (!root) return std::string{seen};
  const auto rest = path_below(root->seen, seen);
  return rest ? join_path(root->real, *rest) : root->real;
}

std::string PathMap::with_real_paths(std::string_view text) const {
  std::string result;
  for (std::size_t slash = 0; (slash = text.find('/')) != std::string_view::npos;) {
    result.append(text.substr(0, slash));
    text.remove_prefix(slash);
    const bool starts_path = result.empty() || !can_be_in_a_path(result.back());
    const Root* root = starts_path ? find_root(text) : nullptr;
    if (const auto in_memory = starts_path ? path_below(neutral::headers, text) : std::nullopt) {
      text = *in_memory;
    } else if (const auto rest = root ? path_below(root->seen, text) : std::nullopt;
               rest && root->seen != "/") {
      result += harmless_path(join_path(root->real, ""));
      text = *rest;
    } else {
      result += '/';
      text.remove_prefix(1);
    }
  }
  return result.append(text);
}

}  // namespace kiln
