#include "core/toolkit/toolkit_places.hpp"

#include "core/base/codec.hpp"
#include "core/base/digest.hpp"
#include "core/base/text.hpp"
#include "core/system/environment.hpp"
#include "core/toolkit/library_kind.hpp"

namespace kiln {

ToolkitPlaces ToolkitPlaces::from_environment(const std::filesystem::path& kilnd) {
  namespace fs = std::filesystem;
  ToolkitPlaces places;
  std::error_code error;
  const std::string named = environment_variable("KILND_TOOLKIT");
  for (const std::string_view path : split(named, ',')) {
    places.named.push_back(fs::absolute(trim(path), error));
  }
  // pip puts NVIDIA's wheels beside Kiln's, in an environment that need not be activated.
  const fs::path prefix = kilnd.parent_path().parent_path();
  // The last two name a program's libraries, which may be the only toolkit of the machine.
  for (const fs::path& place : std::initializer_list<fs::path>{
           kilnd.empty() ? "" : prefix / "toolkit", environment_variable("CUDA_HOME"),
           environment_variable("CUDA_PATH"), environment_variable("CONDA_PREFIX"),
           environment_variable("VIRTUAL_ENV"), prefix == "/usr" ? "" : prefix, "/usr/local/cuda",
           "/opt/cuda", "/usr", environment_variable(nvidia::nvrtc.variable),
           environment_variable(nvidia::nvjitlink.variable)}) {
    if (fs::exists(place, error)) places.usual.push_back(fs::absolute(place, error));
  }
  return places;
}

std::string to_header_value(const ToolkitPlaces& places) {
  return to_hex(encode(places));
}

std::optional<ToolkitPlaces> parse_toolkit_places(std::string_view header_value) {
  const auto bytes = from_hex(header_value);
  return bytes ? decode<ToolkitPlaces>(*bytes) : std::nullopt;
}

}  // namespace kiln
