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

  std::vector<std::string> named;  ///< From KILND_TOOLKIT. Each is a toolkit to use.
  /// If none is named, the first of these that has a toolkit is used: `toolkit` beside kilnd's
  /// directory, CUDA_HOME, CUDA_PATH, CONDA_PREFIX, VIRTUAL_ENV, kilnd's own prefix,
  /// /usr/local/cuda, /opt/cuda, /usr, KILN_NVRTC and KILN_NVJITLINK. Paths that do not exist are
  /// left out.
  std::vector<std::string> usual;
};

/// The HTTP header that carries a `ToolkitPlaces`.
constexpr std::string_view toolkit_places_header = "Kiln-Toolkit-Places";

std::string to_header_value(const ToolkitPlaces& places);
std::optional<ToolkitPlaces> parse_toolkit_places(std::string_view header_value);

}  // namespace kiln
