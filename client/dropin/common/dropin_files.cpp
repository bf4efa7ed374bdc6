#include "client/dropin/common/dropin_files.hpp"

#include "core/source/paths.hpp"

namespace kiln::dropin {

bool is_dropin(std::string_view file) {
  const std::string_view name = base_name(file);
  return base_name(parent_of(file)) == dropin_folder &&
         (name == "libkiln-run.so" || name == "libkiln-record.so" || name.starts_with(nvrtc.stem) ||
          name.starts_with(nvjitlink.stem));
}

bool is_real_library(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(file, error);
  const std::filesystem::path folder = real.parent_path().filename();
  return !error && folder != dropin_folder && folder != "stubs";
}

}  // namespace kiln::dropin
