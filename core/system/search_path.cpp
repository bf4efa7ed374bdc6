#include "core/system/search_path.hpp"

#include <unistd.h>

#include <functional>

#include "core/system/environment.hpp"

namespace kiln {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) {
  std::error_code absent;
  return ::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, absent);
}

std::vector<fs::path> programs_on_path(std::string_view name) {
  std::vector<fs::path> programs;
  if (contains(name, '/')) {
    programs.emplace_back(name);
  } else {
    const std::string path = environment_variable("PATH");
    for (const fs::path directory : split(path, ':')) programs.push_back(directory / name);
  }
  std::erase_if(programs, std::not_fn(is_program));
  return programs;
}

}  // namespace kiln
