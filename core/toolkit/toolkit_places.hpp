#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// Where a process expects its toolkit. A client sends this with each request to the private
/// service, which has no toolkit of its own. All paths are absolute.
struct ToolkitPlaces {
  /// `kilnd` is the path of that program, or empty.
  static ToolkitPlaces from_environment(const std::filesystem::path& kilnd);

  std::vector<std::string> named;  ///< By KILND_TOOLKIT. All of these are meant.
  /// Without named ones, the first of these that has a toolkit is meant. They are those that exist
  /// of: `toolkit` beside kilnd's directory, CUDA_HOME, CUDA_PATH, CONDA_PREFIX, VIRTUAL_ENV,
  /// /usr/local/cuda, /opt/cuda, /usr, KILN_NVRTC and KILN_NVJITLINK.
  std::vector<std::string> usual;
};

/// The HTTP header that carries them.
constexpr std::string_view toolkit_places_header = "Kiln-Toolkit-Places";

std::string to_header_value(const ToolkitPlaces& places);
std::optional<ToolkitPlaces> parse_toolkit_places(std::string_view header_value);

}  // namespace kiln
