#pragma once

#include "client/cli/output.hpp"

namespace kiln::cli {

/// What one `kiln compile` asks for, or one line of its list.
struct CompileArguments {
  Words sources;
  Words nvrtc_options;
  Words link_options;
  Words names;
  Words optional_names;
  Words prefix_map;
  bool no_stand_ins = false;
  std::string depfile;
  std::string depfile_style;
  OutputArguments output;

  /// Declares the options that fill in this object, which has to outlive `command`.
  void add_options(Command& command);

  /// Reads the sources, and makes a request for each. Each request has all the name expressions.
  Result<std::vector<CompileRequest>> requests() const;
  /// Whether the compiles are followed by a link.
  bool links() const;
  /// Compiles, and links if need be.
  Result<Artifact> make(const Client& client) const;
  /// The same, and writes the files. Prints no result.
  Result<Artifact> run(const Client& client) const;

  /// With the sources and the artifact's dependencies.
  Result<void> write_depfile(const Artifact& artifact) const;

 private:
  Result<void> check_no_source_is_output() const;
  Result<Artifact> build(const Client& client) const;
};

/// The bytes of a source or a list. The path "-" is stdin.
Result<std::string> read_source(const std::string& path);

}  // namespace kiln::cli
