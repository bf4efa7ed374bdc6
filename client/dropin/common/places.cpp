#include "client/dropin/common/places.hpp"

#include <cstdlib>
#include <cstring>

#include "core/base/files.hpp"
#include "core/source/paths.hpp"

namespace kiln::dropin {
namespace {

std::uint32_t number_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t number = 0;
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

Directories wheel_directories(const Library& library, const std::filesystem::path& site_packages) {
  return {site_packages / "nvidia/cu13/lib", site_packages / "nvidia" / library.wheel / "lib"};
}

// The loader cannot be asked: it would answer with the drop-in that it has loaded.
Directories cached_directories(std::string_view prefix) {
  // glibc's `cache_file_new` and `file_entry_new`.
  constexpr std::string_view magic = "glibc-ld.so.cache1.1";
  constexpr std::size_t header_size = 48;
  constexpr std::size_t entry_size = 24;
  constexpr std::size_t path_in_entry = 8;

  const auto file = read_file("/etc/ld.so.cache");
  if (!file || file->find(magic) == std::string::npos) return {};
  const std::string_view cache = std::string_view{*file}.substr(file->find(magic));
  const std::size_t count =
      std::min<std::size_t>(number_at(cache, magic.size()), cache.size() / entry_size);

  Directories directories;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t offset = number_at(cache, header_size + i * entry_size + path_in_entry);
    std::string_view path = cache.substr(std::min(offset, cache.size()));
    path = path.substr(0, path.find('\0'));
    if (base_name(path).starts_with(prefix)) directories.emplace_back(parent_of(path));
  }
  return directories;
}

Directories toolkit_directories() {
  Directories directories;
  for (const std::string& root :
       {variable("CUDA_HOME"), variable("CUDA_PATH"), std::string{"/usr/local/cuda"}}) {
    if (!root.empty()) directories.insert(directories.end(), {root + "/lib64", root + "/lib"});
  }
  return directories;
}

bool is_dropin(std::string_view file) {
  const std::string_view name = base_name(file);
  return base_name(parent_of(file)) == dropin_folder &&
         (name == "libkiln-run.so" || name.starts_with(nvrtc.stem) ||
          name.starts_with(nvjitlink.stem));
}

bool is_real_library(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(file, error);
  const std::filesystem::path folder = real.parent_path().filename();
  return !error && folder != dropin_folder && folder != "stubs";
}

}  // namespace kiln::dropin
