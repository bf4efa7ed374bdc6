#include "core/home.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "core/files.hpp"
#include "core/text.hpp"

namespace kiln {

std::string Home::default_directory() {
  for (const auto& [variable, below] :
       {std::pair{"KILN_HOME", ""}, {"XDG_CACHE_HOME", "/kiln"}, {"HOME", "/.cache/kiln"}}) {
    if (const char* value = std::getenv(variable); value && *value) return concat(value, below);
  }
  return {};
}

Result<void> make_private_directory(const std::string& path) {
  std::filesystem::path directory{path};
  if (!directory.has_filename()) directory = directory.parent_path();
  std::error_code ignored;  // mkdir has the last word.
  std::filesystem::create_directories(directory.parent_path(), ignored);
  if (::mkdir(directory.c_str(), S_IRWXU) == 0) return {};
  const std::string reason = errno_text();
  if (std::filesystem::is_directory(directory, ignored)) return {};
  return Error{ErrorCode::bad_input,
               concat("cannot make the directory ", quote(path), ": ", reason)};
}

}  // namespace kiln
