#include "core/toolkit/toolkit_places.hpp"

#include <cstdlib>

#include "core/base/codec.hpp"
#include "core/base/digest.hpp"
#include "core/base/text.hpp"

namespace kiln {

ToolkitPlaces ToolkitPlaces::from_environment(const std::filesystem::path& kilnd) {
  namespace fs = std::filesystem;
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view{value ? value : ""};
  };
  ToolkitPlaces places;
  std::error_code error;
  for (const std::string_view path : split(variable("KILND_TOOLKIT"), ',')) {
    places.named.push_back(fs::absolute(trim(path), error));
  }
  // The last two name a program's libraries, which may be the only toolkit of the machine.
  for (const fs::path& place : std::initializer_list<fs::path>{
           kilnd.empty() ? "" : kilnd.parent_path().parent_path() / "toolkit",
           variable("CUDA_HOME"), variable("CUDA_PATH"), variable("CONDA_PREFIX"),
           variable("VIRTUAL_ENV"), "/usr/local/cuda", "/opt/cuda", "/usr", variable("KILN_NVRTC"),
           variable("KILN_NVJITLINK")}) {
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
