#include "client/headers/include_walk.hpp"

#include <array>
#include <filesystem>
#include <ranges>

#include "core/base/text.hpp"
#include "core/source/header_tree.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

Directives directives_of(const CompileOptions& options) {
  Directives directives;
  for (const std::string& header : options.pre_includes) {
    directives.includes.push_back({header, true});
  }
  for (std::string definition : options.macros) {
    if (const std::size_t equals = definition.find('='); equals != std::string::npos) {
      definition[equals] = ' ';
      if (auto macro = parse_macro(definition.substr(2))) directives.macros.push_back(*macro);
    }
  }
  return directives;
}

bool lies_inside(std::string_view directory, std::string_view path) {
  const auto rest = path_below(directory, path);
  return rest && !contains(split(*rest, '/'), "..");
}

bool is_named_like_a_header(std::string_view path) {
  constexpr auto suffixes = std::to_array<std::string_view>(
      {".h", ".hh", ".hpp", ".hxx", ".cuh", ".cu", ".inl", ".inc", ".ipp", ".tpp", ".def"});
  return std::ranges::any_of(suffixes, [&](auto suffix) { return path.ends_with(suffix); });
}

}  // namespace

IncludeWalk::IncludeWalk(Snapshot& snapshot, const PathMap& paths, const CompileOptions& options,
                         const Headers& headers)
    : snapshot_{snapshot},
      paths_{paths},
      options_{options},
      layers_{layers_of(headers)},
      search_path_{options.include_directories} {
  if (!layers_.empty()) search_path_.emplace(search_path_.begin(), neutral::headers);
  for (const std::string_view directory : options.include_directories) {
    include_directories_.insert(directory.substr(0, directory.find_last_not_of('/') + 1));
  }
}

void IncludeWalk::start(std::string_view source,
                        std::span<const protocol::NamedHeader> named_headers) {
  // The stack is walked from its top, so these are in reverse.
  for (const auto& [name, text] : named_headers) {
    named_headers_.insert(name);
    const std::string path = tidy_path(join_path(paths_.working_directory(), name));
    enter(texts_.emplace_back(scan_directives(text)), std::string{parent_of(path)});
  }
  enter(texts_.emplace_back(scan_directives(source)), std::string{parent_of(paths_.program())});
  enter(texts_.emplace_back(directives_of(options_)), paths_.working_directory());
  walk();
}

void IncludeWalk::enter(const Directives& directives, std::string directory) {
  has_computed_include_ |= !directives.computed.empty();
  entered_.push_back({&directives, std::move(directory)});
  stack_.push_back(entered_.back());
}

// Depth first, as the preprocessor goes, so that both come to a file by the same path.
void IncludeWalk::walk() {
  while (!stack_.empty()) {
    while (!stack_.empty()) {
      Visit& visit = stack_.back();
      if (visit.next_include == visit.directives->includes.size() ||
          snapshot_.table().files.size() > limits::table_entries) {
        stack_.pop_back();
      } else {
        search(visit.directives->includes[visit.next_include++], std::string{visit.directory});
      }
    }
    if (!has_computed_include_) return;

    // Any file may define the macros of a computed include, so repeat while new files turn up.
    const std::size_t count = entered_.size();
    learn_macros();
    for (std::size_t index = 0; index < count; ++index) {
      for (const std::string& operand : entered_[index].directives->computed) {
        for (const Include& include : macros_.headers_named_by(operand)) {
          search(include, std::string{entered_[index].directory});
        }
      }
    }
  }
}

void IncludeWalk::learn_macros() {
  for (; entered_into_macros_ < entered_.size(); ++entered_into_macros_) {
    for (const Macro& macro : entered_[entered_into_macros_].directives->macros) macros_.add(macro);
  }
}

// Expanding every condition of a large library is slow and seldom finds anything, so it waits until
// the service asks for a path that nothing else explains.
void IncludeWalk::follow_conditions() {
  const std::size_t count = entered_.size();
  if (std::exchange(entered_into_conditions_, count) == count) return;
  learn_macros();
  for (std::size_t index = 0; index < count; ++index) {
    for (const Include& include :
         macros_.headers_tested_by(entered_[index].directives->conditions)) {
      entered_[index].tests_headers = true;
      search(include, std::string{entered_[index].directory});
    }
  }
  walk();
}

void IncludeWalk::search(const Include& include, const std::string& directory) {
  const auto& [name, is_quoted, is_next] = include;
  if (named_headers_.contains(name)) return;
  names_included_.insert(name);
  if (name.starts_with('/')) {
    try_name("", name);
    return;
  }
  if (is_quoted && try_name(directory, name) && !is_next) return;
  if (!searched_.at(is_next ? 1 : 0).insert(name).second) return;
  // Where `#include_next` resumes depends on how its file was found, so it tries everywhere.
  for (const std::string& place : search_path_) {
    if (try_name(place, name) && !is_next) return;
  }
  names_not_found_.insert(name);
}

bool IncludeWalk::try_name(const std::string& directory, const std::string& name) {
  const std::string path = tidy_path(join_path(directory, name));
  return try_path(path) || (!contains(base_name(name), '.') && try_path(path + ".stdh"));
}

bool IncludeWalk::try_path(const std::string& path) {
  const std::string directory{parent_of(path)};
  if (const Directives* directives = in_memory(path)) {
    const auto resolved = std::filesystem::path{directory}.lexically_normal();
    if (entered_paths_.insert(resolved / base_name(path)).second) enter(*directives, directory);
    return true;
  }
  // Other paths under the neutral root are the service's, such as the toolkit's headers.
  if (path_below(neutral::root, path) && paths_.root_of(path).empty()) return false;

  const ScannedFile* file = snapshot_.look_up(path);
  if (!file) return false;
  if (!entered_paths_.insert(path).second) return true;
  if (entered_files_.emplace(file->stamp.inode, snapshot_.directory_stamp(directory).inode)
          .second) {
    enter(file->directives, directory);
  } else {
    other_spellings_.push_back({&file->directives, directory});
  }
  return true;
}

const Directives* IncludeWalk::in_memory(const std::string& path) const {
  if (layers_.empty()) return nullptr;
  auto relative = path_below(neutral::headers, path);
  if (!relative) relative = path_below(parent_of(paths_.program()), path);
  const auto is_directory = [&](const std::string& directory) {
    return std::ranges::any_of(layers_, [&](const Headers& layer) {
      return has_directory(layer.content()->directives, directory);
    });
  };
  const auto name = relative ? resolve_path(*relative, is_directory) : std::nullopt;
  if (!name) return nullptr;
  for (const Headers& layer : std::views::reverse(layers_)) {
    const auto& files = layer.content()->directives;
    if (const auto found = files.find(*name); found != files.end()) return &found->second;
  }
  return nullptr;
}

bool IncludeWalk::answer(const std::string& path) {
  if (snapshot_.table().find(path)) return false;
  follow_other_spellings(path);
  if (!may_disclose(path)) follow_conditions();
  if (may_disclose(path)) {
    snapshot_.look_up(path);
    try_path(path);
    walk();
  }
  snapshot_.withhold(path, "no #include line names it, and it is not inside an -I directory");
  return true;
}

void IncludeWalk::follow_other_spellings(const std::string& path) {
  const auto leads_elsewhere = [&](const Visit& spelling) {
    return !path_below(spelling.directory, path);
  };
  const auto taken = std::ranges::partition(other_spellings_, leads_elsewhere);
  if (taken.empty()) return;
  for (Visit& spelling : taken) enter(*spelling.directives, std::move(spelling.directory));
  other_spellings_.erase(taken.begin(), taken.end());
  entered_files_.clear();
  walk();
}

bool IncludeWalk::may_disclose(const std::string& path) const {
  if (path != tidy_path(path) || contains(path, '\0')) return false;
  for (auto slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const std::string_view above{path.data(), slash};
    if (include_directories_.contains(above) && lies_inside(above, path)) return true;
  }

  // A name that is computed from the compiler's own macros is unknown, but its directory is not.
  return is_named_like_a_header(path) && std::ranges::any_of(entered_, [&](const Visit& visit) {
           return (visit.tests_headers || !visit.directives->computed.empty()) &&
                  lies_inside(visit.directory, path);
         });
}

std::optional<AskedPathsKey> IncludeWalk::asked_paths_key() const {
  const bool may_miss_toolkit = !names_not_found_.empty() && !options_.include_directories.empty();
  if (!may_miss_toolkit && !has_computed_include_ && other_spellings_.empty()) return std::nullopt;
  KeyBuilder key;
  key.add_each("directory", search_path_).add_each("name", names_not_found_);
  for (const Visit& visit : entered_) key.add_each("computed", visit.directives->computed);
  for (const Visit& spelling : other_spellings_) key.add("route", spelling.directory);
  return key.finish<AskedPathsKey>();
}

}  // namespace kiln
