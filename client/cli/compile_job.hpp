#pragma once

#include "client/cli/output.hpp"

namespace kiln::cli {

/// What one `kiln compile` asks for, or one line of its list.
struct CompileJob {
  Words sources;
  Words nvrtc_options;
  Words link_options;
  Words names;
  Words optional_names;
  Words prefix_map;
  bool no_stand_ins = false;
  std::string depfile;
  std::string depfile_style;
  Output output;

  /// Adds the options that fill in this job, which has to outlive `command`.
  void declare(Command& command);

  /// Reads the sources. Each request has all the names.
  Result<std::vector<CompileRequest>> requests() const;
  bool links() const;
  /// Compiles, links if need be, and writes the files. Prints no result.
  Result<Artifact> run(const Client& client) const;
};

}  // namespace kiln::cli
