#pragma once

// Where NVIDIA's installs keep things: system toolkits, conda prefixes and pip wheels. A root is a
// directory with a `lib` or an `include`. A toolkit has one root, or one for each CUDA 12 wheel.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/toolkit/library_kind.hpp"

namespace kiln {

using Directories = std::vector<std::filesystem::path>;

/// The sets of roots that a toolkit in `directory` could have, likeliest first.
std::vector<Directories> possible_roots(const std::filesystem::path& directory);
/// The root that has this file.
std::filesystem::path library_root(const std::filesystem::path& library);
/// The newest file whose name starts with `prefix`, in the first root that has one. Else empty.
std::string find_library(const Directories& roots, std::string_view prefix);
/// The roots' `include` directories that have CUDA's headers.
std::vector<std::string> include_directories(const Directories& roots);

/// The toolkit's files of a program that nvcc runs. `toolkit` is a directory or a library.
std::vector<std::string> find_programs(const std::filesystem::path& toolkit, std::string_view name);

/// Where NVIDIA's wheels put the library, if they are installed in `site_packages`.
Directories wheel_directories(const LibraryKind& kind, const std::filesystem::path& site_packages);
/// Where the loader's cache has libraries whose names start with `prefix`, the preferred first.
Directories cached_directories(std::string_view prefix);
/// The library directories of CUDA_HOME, CUDA_PATH and /usr/local/cuda.
Directories toolkit_directories();

}  // namespace kiln
