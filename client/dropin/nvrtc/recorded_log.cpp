#include "client/dropin/nvrtc/recorded_log.hpp"

#include <filesystem>

#include "core/base/text.hpp"
#include "core/source/paths.hpp"

namespace kiln::dropin {

std::optional<std::string> log_as_spelled(std::string log, const std::string& program,
                                          const CompileOptions& options) {
  const std::string working_directory = std::filesystem::current_path();
  const auto absolute = [&](std::string_view path) {
    return tidy_path(join_path(working_directory, path));
  };
  std::vector<std::string> directories = options.include_directories;
  directories.emplace_back(".");
  directories.emplace_back(parent_of(program));
  for (const std::string& header : options.pre_includes)
    directories.emplace_back(parent_of(header));

  // A NUL, which no log holds, keeps the program's place meanwhile.
  const std::string given = absolute(program);
  for (auto at = log.find(given); at != std::string::npos; at = log.find(given, at + 1)) {
    if (log.find_first_of("(\"", at + given.size()) == at + given.size()) {
      log.replace(at, given.size(), 1, '\0');
    }
  }
  for (const std::string& directory : directories) {
    const std::string spelled = join_path(directory.empty() ? "." : directory, "");
    if (absolute(spelled) != spelled && log.find(absolute(spelled)) != std::string::npos) {
      return std::nullopt;
    }
  }
  for (auto at = log.find('\0'); at != std::string::npos; at = log.find('\0', at)) {
    log.replace(at, 1, program);
  }
  return log;
}

}  // namespace kiln::dropin
