#include "client/dropin/launch/environment.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include "client/dropin/launch/program_libraries.hpp"
#include "core/digest.hpp"
#include "core/home.hpp"
#include "core/paths.hpp"
#include "core/text.hpp"

namespace kiln::dropin {
namespace {

namespace fs = std::filesystem;

/// LD_PRELOAD has no way to quote its separators.
bool can_be_preloaded(const fs::path& file) {
  return file.native().find_first_of(": ") == std::string::npos;
}

bool is_dropin(std::string_view file) {
  const std::string_view name = base_name(file);
  return base_name(parent_of(file)) == dropin_folder &&
         (name.starts_with(nvrtc.stem) || name.starts_with(nvjitlink.stem));
}

void link_unless_there(const fs::path& target, const fs::path& link) {
  std::error_code is_there;
  fs::create_symlink(target, link, is_there);
}

/// CuPy takes the directory two levels above the NVRTC that is loaded for the toolkit, and looks
/// there for headers and libcudadevrt.a. So this gives a copy of the drop-in, which has links to
/// the parts of the real toolkit in that place. Throws if the home cannot hold it.
fs::path in_likeness_of_toolkit(const fs::path& dropin, const fs::path& real,
                                const fs::path& kilnd) {
  const std::string home = Home::default_directory();
  make_private_directory(home).value();
  struct statvfs disk{};
  if (::statvfs(home.c_str(), &disk) != 0 || (disk.f_flag & ST_NOEXEC) != 0) return dropin;

  const fs::path toolkit = fs::canonical(real).parent_path().parent_path();
  const std::string name = to_hex(digest_of(concat(dropin.native(), '\n', toolkit.native())));
  const fs::path root = fs::absolute(home) / "run" / name.substr(0, 16);
  const fs::path copy = root / dropin_folder / dropin.filename();
  fs::create_directories(copy.parent_path());
  for (const auto& part : fs::directory_iterator{toolkit}) {
    link_unless_there(part, root / part.path().filename());
  }
  link_unless_there(kilnd, copy.parent_path() / "kilnd");

  std::error_code absent;
  if (const auto built = fs::last_write_time(dropin); fs::last_write_time(copy, absent) != built) {
    const fs::path unfinished = concat(copy.native(), '.', ::getpid());
    fs::copy_file(dropin, unfinished, fs::copy_options::overwrite_existing);
    fs::last_write_time(unfinished, built);
    fs::rename(unfinished, copy);
  }
  return copy;
}

Result<fs::path> dropin_for(const FoundLibrary& library, Lifetime lifetime) {
  const fs::path bin = fs::canonical("/proc/self/exe").parent_path();
  fs::path installed = bin.parent_path() / "lib" / dropin_folder / library.soname;
  if (!fs::exists(installed)) {
    return Error{ErrorCode::unsupported, concat("Kiln has no ", quote(installed.native()))};
  }
  if (lifetime == Lifetime::one_run && library.kind.stem == nvrtc.stem) {
    try {
      auto copy = in_likeness_of_toolkit(installed, library.file, bin / "kilnd");
      if (can_be_preloaded(copy)) return copy;
    } catch (const std::runtime_error&) {
      return dropin_for(library, Lifetime::lasting);
    }
  }
  if (can_be_preloaded(installed)) return installed;
  return Error{ErrorCode::unsupported,
               concat("LD_PRELOAD cannot name ", quote(installed.native()),
                      ", which has a space or a colon in it; install Kiln elsewhere")};
}

}  // namespace

Result<Variables> dropin_variables(const std::string& program, Lifetime lifetime) {
  const auto libraries = find_program_libraries(program);
  if (!libraries) return libraries.error();
  if (libraries->empty()) return Variables{};

  std::string present = variable("LD_PRELOAD");
  std::ranges::replace(present, ' ', ':');
  std::vector<std::string> preloaded;
  for (const std::string_view file : split(present, ':')) {
    if (!is_dropin(file)) preloaded.emplace_back(file);
  }
  Variables variables;
  for (const FoundLibrary& library : *libraries) {
    const auto dropin = dropin_for(library, lifetime);
    if (!dropin) return dropin.error();
    preloaded.push_back(*dropin);
    variables.emplace_back(library.kind.variable, library.file);
  }
  variables.emplace(variables.begin(), "LD_PRELOAD", join(preloaded, ":"));
  // CuPy's cache on disk would answer before Kiln is asked, with the old kernel after an edit to a
  // header.
  const std::string cupy_cache = variable("CUPY_CACHE_IN_MEMORY");
  variables.emplace_back("CUPY_CACHE_IN_MEMORY", cupy_cache.empty() ? "1" : cupy_cache);
  if (lifetime == Lifetime::one_run) {
    // A program under AddressSanitizer otherwise refuses to start behind any preloaded library.
    variables.emplace_back("ASAN_OPTIONS", "verify_asan_link_order=0:" + variable("ASAN_OPTIONS"));
  }
  return variables;
}

}  // namespace kiln::dropin
