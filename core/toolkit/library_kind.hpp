#pragma once

#include <array>
#include <string_view>

#include "core/protocol/protocol.hpp"

namespace kiln {

/// What is true of NVRTC, or of nvJitLink, in every version.
struct LibraryKind {
  std::string_view title;
  std::string_view stem;               ///< Its soname without the major version.
  std::string_view wheel;              ///< Its directory under `nvidia` in CUDA 12's wheels.
  const char* variable;                ///< May hold the path of a program's own copy.
  std::array<const char*, 2> symbols;  ///< Every version defines one of these.
  const char* version_function;
  protocol::LibraryInfo protocol::ToolkitInfo::* part;
};

namespace nvidia {
inline constexpr LibraryKind nvrtc{"NVRTC",
                                   "libnvrtc.so.",
                                   "cuda_nvrtc",
                                   "KILN_NVRTC",
                                   {"nvrtcCreateProgram", "nvrtcVersion"},
                                   "nvrtcVersion",
                                   &protocol::ToolkitInfo::nvrtc};
inline constexpr LibraryKind nvjitlink{"nvJitLink",
                                       "libnvJitLink.so.",
                                       "nvjitlink",
                                       "KILN_NVJITLINK",
                                       {"nvJitLinkCreate", "__nvJitLinkCreate_12_0"},
                                       "nvJitLinkVersion",
                                       &protocol::ToolkitInfo::nvjitlink};
}  // namespace nvidia

/// Asks a loaded library for its version. `look_up` gives the address of a symbol, or null. The
/// result is 0.0 if the library does not say.
template <class LookUp>
Version library_version(const LibraryKind& kind, const LookUp& look_up) {
  using Ask = int (*)(std::uint32_t* major, std::uint32_t* minor);
  if (const auto ask = reinterpret_cast<Ask>(look_up(kind.version_function))) {
    Version version;
    return ask(&version.major, &version.minor) == 0 ? version : Version{};
  }
  // nvJitLink before 12.3 has no such function, but a symbol for each version up to its own.
  if (look_up("__nvJitLinkCreate_12_2")) return {12, 2};
  if (look_up("__nvJitLinkCreate_12_1")) return {12, 1};
  return look_up("__nvJitLinkCreate_12_0") ? Version{12, 0} : Version{};
}

}  // namespace kiln
