#pragma once

#include <map>
#include <set>

#include "client/headers/disk.hpp"
#include "client/nvcc/whole/programs.hpp"

namespace kiln::nvcc {

/// What a trace says of the world outside its command. Paths are real ones.
struct Observations {
  struct Path {
    Stamp stamp;  ///< When it was looked up.
    bool was_opened = false;
    /// It was opened so soon after a write that another write could leave the stamp as it is.
    bool was_too_new = false;
    /// False if it was only passed over in a search of PATH.
    bool counts = false;
  };

  std::map<std::string, Path> paths;  ///< Without the files that the command wrote.
  std::map<std::string, std::string> real_paths;
  std::set<std::string> written;
  std::map<std::string, Stamp> outputs;  ///< As their writers left them.
  /// The OLD of each -ffile-prefix-map=OLD=NEW and its like.
  std::set<std::string> mapped_prefixes;
  std::set<std::string> variables;
  std::set<std::string> searched_programs;
  std::set<std::string> libraries;  ///< Their base names.
  std::set<std::string> timed_files;
  bool uses_working_directory = false;
  bool has_local_step = false;
};

/// An error says why the command cannot be recorded exactly. `nvcc_name` is nvcc's argument 0.
Result<Observations> observe(std::span<const TracedCall> calls, std::string_view nvcc_name);

/// Whether the path leads to a device or a process, whatever `stat` says of it.
bool is_special_path(std::string_view path);

Error changed_meanwhile(std::string_view path);

}  // namespace kiln::nvcc
