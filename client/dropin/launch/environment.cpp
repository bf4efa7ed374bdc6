#include "client/dropin/launch/environment.hpp"

#include "client/dropin/common/dropin_files.hpp"
#include "core/base/digest.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/home.hpp"

namespace kiln::dropin {
namespace {

namespace fs = std::filesystem;

/// LD_PRELOAD has no way to quote its separators.
bool fits_preload(const fs::path& path) {
  return path.native().find_first_of(": ") == std::string::npos;
}

/// Another name for the installation, in Kiln's home, which the machines of a cluster share.
Result<fs::path> link_to(const fs::path& prefix) {
  const fs::path home = Home::default_directory();
  fs::path link = home / ("install-" + to_hex(digest_of(prefix.native())).substr(0, 16));
  std::error_code error;
  if (!home.empty() && fits_preload(link) && make_private_directory(home)) {
    fs::create_directory_symlink(prefix, link, error);
    if (fs::read_symlink(link, error) == prefix) return link;
  }
  return Error{ErrorCode::unsupported,
               fmt::format("LD_PRELOAD cannot name {}, which has a space or a colon in it; install "
                           "Kiln elsewhere, or set KILN_HOME to a writable directory without them",
                           quote(prefix.native()))};
}

}  // namespace

Result<std::string> library_to_preload(std::string_view name) {
  const fs::path prefix = fs::canonical("/proc/self/exe").parent_path().parent_path();
  const fs::path file = fs::path{"lib"} / dropin_folder / name;
  if (!fs::exists(prefix / file)) {
    return Error{ErrorCode::unsupported,
                 fmt::format("{} is missing; install Kiln again, as a whole",
                             quote((prefix / file).native()))};
  }
  if (fits_preload(prefix)) return prefix / file;
  return KILN_TRY(link_to(prefix)) / file;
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
