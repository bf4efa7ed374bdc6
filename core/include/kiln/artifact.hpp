#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/handle.hpp"

namespace kiln {

/// An artifact's format. Host objects and libraries are only ever inputs of a link.
/// `files` is what nvcc or one of its steps wrote, which only `kiln nvcc` reads.
enum class Kind : std::uint8_t { cubin, ptx, ltoir, fatbin, object, library, optixir, files };

/// Empty for a value that is not one of the above.
std::string_view name_of(Kind kind);
Result<Kind> parse_kind(std::string_view name);

/// From a name expression, spelled as it was asked for, to its symbol.
using LoweredNames = std::map<std::string, std::string>;

/// What a compile or a link made.
struct Artifact {
  Handle handle{};
  Kind kind = Kind::cubin;
  std::string arch{};     ///< Such as "sm_90". A fatbin lists its own, with commas between.
  std::string toolkit{};  ///< Such as "13.2".
  bool cached = false;    ///< No job ran for this request.
  std::string log{};      ///< Warnings and remarks, on a hit too. Need not be UTF-8.
  std::vector<std::string> kernels{};
  LoweredNames names{};
  std::vector<std::string> options{};       ///< What the NVIDIA library was given.
  std::vector<std::string> unresolved{};    ///< Symbols that a later link has to supply.
  std::vector<std::string> dependencies{};  ///< The caller's files that were read, if asked for.
};

}  // namespace kiln
