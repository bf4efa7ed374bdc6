#include "core/system/search_path.hpp"

#include <unistd.h>

#include "core/system/environment.hpp"

namespace kiln {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) {
  std::error_code absent;
  return ::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, absent);
}

std::string find_on_path(std::string_view name, bool (*is_wanted)(const fs::path&)) {
  if (contains(name, '/')) return std::string{is_wanted(name) ? name : ""};
  const std::string path = environment_variable("PATH");
  for (const fs::path directory : split(path, ':')) {
    if (fs::path file = directory / name; is_wanted(file)) return file;
  }
  return {};
}

}  // namespace kiln
