#pragma once

#include <nvrtc.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/version.hpp"
#include "kiln/result.hpp"

namespace kiln {

/// The functions of one loaded NVRTC.
struct Nvrtc {
  /// The two calls that fetch one output of a program.
  struct Getter {
    decltype(&nvrtcGetPTXSize) size = nullptr;
    decltype(&nvrtcGetPTX) copy = nullptr;
  };

  /// `builtins` is the path of libnvrtc-builtins, or empty to leave it to the dynamic loader.
  static Result<Nvrtc> load(const std::string& library, const std::string& builtins);

  Version version;
  std::string build_id;
  std::string identity;  ///< The `library_identity` of the builtins, then of NVRTC.
  std::vector<std::uint32_t> architectures;

  decltype(&nvrtcGetErrorString) error_string = nullptr;
  decltype(&nvrtcCreateProgram) create_program = nullptr;
  decltype(&nvrtcDestroyProgram) destroy_program = nullptr;
  decltype(&nvrtcAddNameExpression) add_name_expression = nullptr;
  decltype(&nvrtcCompileProgram) compile_program = nullptr;
  decltype(&nvrtcGetLoweredName) lowered_name = nullptr;
  Getter log;
  Getter cubin;
  Getter ptx;
  Getter ltoir;
  Getter optixir;
  decltype(&nvrtcGetPTXSize) tile_ir_size = nullptr;  ///< Null before Tile IR.
  /// Both null before precompiled headers.
  decltype(&nvrtcSetPCHHeapSize) set_pch_heap_size = nullptr;
  decltype(&nvrtcGetPCHCreateStatus) pch_create_status = nullptr;
  /// Null before 13.3.
  nvrtcResult (*install_bundled_headers)(const char* path, unsigned flags,
                                         const char** log) = nullptr;
};

}  // namespace kiln
