#include "client/dropin/launch/environment.hpp"

#include "client/dropin/common/dropin_files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::dropin {

namespace fs = std::filesystem;

Result<std::string> library_to_preload(std::string_view name) {
  const fs::path prefix = fs::canonical("/proc/self/exe").parent_path().parent_path();
  std::string file = prefix / "lib" / dropin_folder / name;
  if (!fs::exists(file)) {
    return Error{ErrorCode::unsupported, fmt::format("Kiln has no {}", quote(file))};
  }
  // LD_PRELOAD has no way to quote its separators.
  if (file.find_first_of(": ") != std::string::npos) {
    return Error{ErrorCode::unsupported,
                 fmt::format("LD_PRELOAD cannot name {}, which has a space or a colon in it; "
                             "install Kiln elsewhere",
                             quote(file))};
  }
  return file;
}

std::string foreign_preloads() {
  std::string present = environment_variable("LD_PRELOAD");
  std::ranges::replace(present, ' ', ':');
  std::vector<std::string_view> preloaded = split(present, ':');
  std::erase_if(preloaded, is_dropin);
  return join(preloaded, ":");
}

Result<std::string> preloaded_libraries() {
  const std::string library = KILN_TRY(library_to_preload("libkiln-run.so"));
  const std::string others = foreign_preloads();
  return others.empty() ? library : others + ':' + library;
}

Result<Variables> dropin_variables() {
  const std::string preloaded = KILN_TRY(preloaded_libraries());
  // CuPy's cache on disk would answer before Kiln is asked, with the old kernel after an edit to a
  // header.
  const std::string cupy_cache = environment_variable("CUPY_CACHE_IN_MEMORY");
  Variables variables{{"LD_PRELOAD", preloaded},
                      {"CUPY_CACHE_IN_MEMORY", cupy_cache.empty() ? "1" : cupy_cache}};
  // Children that start in other directories are to use the same home.
  if (const fs::path home = environment_variable("KILN_HOME");
      !home.empty() && home.is_relative()) {
    variables.emplace_back("KILN_HOME", fs::absolute(home));
  }
  return variables;
}

}  // namespace kiln::dropin
