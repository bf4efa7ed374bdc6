#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace kiln::nvcc {

/// The little that Kiln needs to know of an nvcc command, which nvcc itself reads in full. A
/// misreading can cost a hit or a name, but not wrong code: every word is in a whole command's key,
/// and the recorder sees which files nvcc really reads and writes.
struct CommandLine {
  /// An argument is its `start`, and then its `paths`, with commas between.
  struct Word {
    enum class Use : std::uint8_t { other, output, depfile };

    std::string start;
    std::string paths{};
    Use use = Use::other;
  };

  /// Also reads response files, NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS and NVCC_CCBIN.
  static CommandLine read(std::span<const std::string> arguments);

  /// The object, or the cubin or its like, also if no -o names it. Needs a source.
  std::string code_path() const;
  /// Empty unless it writes one beside its code.
  std::string depfile_path() const;

  std::vector<Word> words;  ///< Those of a response file follow its name.
  std::vector<std::pair<std::string, std::string>> response_files;  ///< Their paths and texts.
  std::vector<std::string> sources;
  std::vector<std::string> include_directories;
  std::string output;
  std::string output_directory;
  std::string depfile;
  std::string code_suffix;         ///< Such as ".o". Empty if it links, or only preprocesses.
  std::string side_effect_option;  ///< Such as --keep or -v, which show temporary names or times.
  std::string host_compiler = "gcc";
  bool makes_only_device_code = false;  ///< A cubin, PTX, a fatbin, LTO-IR or OptiX-IR.
  bool records_paths = false;           ///< -G or -lineinfo.
  bool writes_depfile = false;
  bool names_depfile_target = false;
  bool has_one_cuda_source = false;
  bool is_relocatable = false;
  bool is_dry_run = false;
  bool runs_program = false;
  bool was_read_in_full = true;  ///< False if a response file is a pipe, or cannot be read.
};

}  // namespace kiln::nvcc
