#pragma once

#include <string>

#include "kiln/result.hpp"

namespace kiln {

/// Kiln's directory for one user: the private service's, and that of a `kilnd` without flags.
struct Home {
  /// KILN_HOME, or else under the XDG cache directory. Empty if the user has no home directory.
  static std::string default_directory();

  std::string socket() const { return directory + "/kilnd.sock"; }
  std::string data() const { return directory + "/data"; }
  std::string log() const { return directory + "/kilnd.log"; }

  std::string directory;
};

/// Makes a directory that only its owner can enter, and those above it. One that exists is kept.
Result<void> make_private_directory(const std::string& path);

}  // namespace kiln
