#pragma once

#include <span>
#include <string>
#include <vector>

namespace kiln::nvcc {

/// The little that Kiln needs to know of an nvcc command, which nvcc itself reads in full. It only
/// chooses the names that steps see, so a misreading can cost a hit or a name, but not wrong code.
struct CommandLine {
  /// Also reads response files, NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS and NVCC_CCBIN.
  static CommandLine read(std::span<const std::string> arguments);

  std::vector<std::string> sources;
  std::vector<std::string> include_directories;
  std::string output;
  std::string depfile;
  std::string host_compiler = "gcc";
  bool makes_only_device_code = false;  ///< A cubin, PTX, a fatbin, LTO-IR or OptiX-IR.
  bool records_paths = false;           ///< -G or -lineinfo.
  bool has_one_cuda_source = false;
  bool is_relocatable = false;
  bool is_dry_run = false;
  bool runs_program = false;
  bool was_read_in_full = true;  ///< False if a response file is a pipe, or cannot be read.
};

}  // namespace kiln::nvcc
