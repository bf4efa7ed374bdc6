#pragma once

#include <string>

#include "kiln/result.hpp"

namespace kiln {

/// Kiln's directory for one user, as used by the private service and by a `kilnd` without flags.
/// Several machines may share it, and it need not be writable.
struct Home {
  /// KILN_HOME, or else under the XDG cache directory, as an absolute path. Empty if the user has
  /// no home directory.
  static std::string default_directory();

  /// The socket of the service that has `data()` open, whatever its release.
  std::string socket() const { return directory + "/kilnd.sock"; }
  std::string data() const { return directory + "/data"; }

  std::string directory;
};

/// The files that a home keeps on this machine's own disk, where sockets and locks always work.
class LocalFiles {
 public:
  /// Makes the user's directory in KILN_LOCAL_DIR, or in the first of the usual places for
  /// temporary files that can take it.
  static Result<LocalFiles> of(const Home& home);

  /// The socket of the private service of this release, for this boot of this machine.
  std::string socket() const;
  /// The path of a small file that this machine's processes share, and can do without.
  std::string note(const std::string& name) const { return stem_ + '-' + name; }
  /// Holds the store if the home cannot. The caller makes the directory.
  Home spare_home() const { return {stem_}; }

 private:
  explicit LocalFiles(std::string stem) : stem_{std::move(stem)} {}

  std::string stem_;
};

/// Unique to this boot of this machine, and shared by its containers.
std::string boot_id();

/// Makes a directory that only its owner can enter, and its parents, unless it exists.
Result<void> make_private_directory(const std::string& path);

}  // namespace kiln
