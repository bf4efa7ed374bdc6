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
void add(Renames& renames, const std::string& directory, const std::string& written) {
  const std::string seen = harmless_path(tidy_path(join_path(neutral::mapped, written + '/')));
  std::error_code absent;
  for (const std::string& name : {fs::canonical(directory, absent).native(), directory}) {
    const Rename rename{without_last_slashes(name), without_last_slashes(seen),
                        without_last_slashes(written)};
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

}  // namespace

Result<Renames> mapped_renames(std::string_view prefix_map) {
  Renames renames;
  const std::string shell = shell_directory();
  for (const std::string_view pair : split(prefix_map, ':')) {
    const auto [old_name, new_name] = KILN_TRY(parse_prefix_pair(pair));
    add(renames, tidy_path(fs::absolute(join_path(shell, old_name)).native()),
        new_name.empty() ? "." : std::string{new_name});
  }
  return renames;
}

Renames neutral_renames(const CommandLine& command) {
  Renames renames;
  if (std::ranges::any_of(command.sources, includes_itself)) return renames;
  for (std::size_t count = 0; const std::string& directory : command.include_directories) {
    add(renames, directory, fmt::format("{}/include{}", neutral::root, ++count));
  }
  for (std::size_t count = 0; const std::string& source : command.sources) {
    const std::string parent{parent_of(source)};
    const std::string number = ++count == 1 ? "" : std::to_string(count);
    add(renames, parent.empty() ? "." : parent, std::string{neutral::source} + number);
  }
  std::ranges::stable_sort(renames, {}, [](const Rename& rename) { return rename.real.size(); });
  return renames;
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

std::string host_compiler_options(const Renames& renames) {
  const std::string shell = shell_directory();
  const std::string directory = shell.empty() ? fs::current_path().native() : shell;
  std::string options;
  for (const auto& [real, seen, written] : renames) {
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
