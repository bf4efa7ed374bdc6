#include "client/nvcc/renames.hpp"

#include <filesystem>
#include <ranges>

#include "client/headers/path_text.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;

std::string without_last_slashes(std::string path) {
  path.erase(path.find_last_not_of('/') + 1);
  return path;
}

/// The compilers name a directory as it was given, and nvcc also with its links resolved.
void add(Renames& renames, const std::string& directory, const std::string& written,
         const std::string& root) {
  const std::string seen = harmless_path(tidy_path(join_path(neutral::mapped, written + '/')));
  std::error_code absent;
  for (const std::string& name : {fs::canonical(directory, absent).native(), directory}) {
    const Rename rename{without_last_slashes(name), without_last_slashes(seen),
                        without_last_slashes(written), root};
    if (!rename.real.empty() && !contains(renames, rename)) renames.push_back(rename);
  }
}

/// `#include __FILE__` cannot find a file by its new name.
bool includes_itself(const std::string& source) {
  std::error_code absent;
  const auto text = fs::is_regular_file(source, absent) ? read_file(source) : Error{};
  return text && std::ranges::any_of(split(*text, '\n'), [](std::string_view line) {
           return line.find("__FILE__", line.find("include")) != std::string_view::npos;
         });
}

/// As GCC and Clang read a response file.
std::string escaped(std::string_view word) {
  std::string text;
  for (const char c : word) text += {'\\', c};
  return text;
}

Result<Renames> mapped_renames(std::string_view prefix_map) {
  Renames renames;
  const std::string shell = shell_directory();
  for (std::size_t count = 0; const std::string_view pair : split(prefix_map, ':')) {
    const auto [old_name, new_name] = KILN_TRY(parse_prefix_pair(pair));
    add(renames, tidy_path(fs::absolute(join_path(shell, old_name)).native()),
        new_name.empty() ? "." : std::string{new_name},
        fmt::format("{}/map{}", neutral::root, ++count));
  }
  return renames;
}

Renames neutral_renames(const CommandLine& command) {
  Renames renames;
  if (std::ranges::any_of(command.sources, includes_itself)) return renames;
  for (std::size_t count = 0; const std::string& directory : command.include_directories) {
    const std::string name = fmt::format("{}/include{}", neutral::root, ++count);
    add(renames, directory, name, name);
  }
  for (std::size_t count = 0; const std::string& source : command.sources) {
    const std::string parent{parent_of(source)};
    const std::string number = ++count == 1 ? "" : std::to_string(count);
    const std::string name = std::string{neutral::source} + number;
    add(renames, parent.empty() ? "." : parent, name, name);
  }
  std::ranges::stable_sort(renames, {}, [](const Rename& rename) { return rename.real.size(); });
  return renames;
}

}  // namespace

Result<Renames> choose_renames(const CommandLine& command) {
  const Renames mapped = KILN_TRY(mapped_renames(environment_variable("KILN_PREFIX_MAP")));
  if (command.sources.empty() || !command.was_read_in_full) return Renames{};
  // JITs build in a new directory each time.
  const bool is_neutral = command.makes_only_device_code && !command.records_paths;
  Renames renames = is_neutral ? neutral_renames(command) : Renames{};
  renames.insert(renames.end(), mapped.begin(), mapped.end());
  return renames;
}

bool has_prefix_map() {
  return !split(environment_variable("KILN_PREFIX_MAP"), ':').empty();
}

const Rename* rename_for(const Renames& renames, std::string_view path) {
  for (const Rename& rename : std::views::reverse(renames)) {
    if (path == rename.real || path_below(rename.real, path)) return &rename;
  }
  return nullptr;
}

std::string seen_path(const Renames& renames, std::string_view path) {
  const Rename* rename = rename_for(renames, path);
  return rename ? rename->seen + std::string{path.substr(rename->real.size())} : std::string{path};
}

std::string object_name(const CommandLine& command, const Renames& renames) {
  if (command.makes_only_device_code) return {};
  const std::string& path = command.output;
  const bool is_outside_map = path.starts_with('/') && !rename_for(renames, path);
  return is_outside_map ? std::string{base_name(path)} : seen_path(renames, path);
}

std::string host_compiler_options(const Renames& renames) {
  const std::string shell = shell_directory();
  const std::string directory = shell.empty() ? fs::current_path().native() : shell;
  std::string options;
  for (const auto& [real, seen, written, root] : renames) {
    // These match by text, so /a would also rename /ab. Only the working directory has no slash.
    if (real == directory) {
      options += escaped(fmt::format("-fdebug-prefix-map={}={}", real, written)) + '\n';
    }
    options += escaped(fmt::format("-ffile-prefix-map={}/={}/", real, written)) + '\n';
  }
  return options;
}

std::string shell_directory() {
  const std::string named = environment_variable("PWD");
  std::error_code absent;
  const bool is_other_name = named.starts_with('/') && named != fs::current_path().native() &&
                             fs::equivalent(named, ".", absent);
  return is_other_name ? named : "";
}

}  // namespace kiln::nvcc
