#pragma once

#include <optional>

#include "client/cli/words.hpp"
#include "kiln/client.hpp"

namespace kiln::cli {

struct Command;

/// What `compile` and `link` are to make, and where it goes.
struct OutputArguments {
  std::string path;
  std::string emit;
  std::string toolkit;
  std::string embed;
  Words keep_kernels;
  Words keep_globals;
  bool prune_globals = false;
  bool json = false;
  bool quiet = false;

  /// Declares the options that fill in this object, which has to outlive `command`.
  void add_options(Command& command);
  /// Refuses options that contradict one another.
  Result<void> check() const;

  std::optional<Kind> kind() const;
  /// Whether kernels or globals are to be dropped, which takes a link.
  bool prunes() const;
  /// With no inputs and no options yet.
  LinkRequest link_request() const;

  /// Fetches the bytes, and gives them as `path` is to hold them.
  Result<std::string> content(const Client& client, const Artifact& artifact) const;
  /// Writes that, if there is a `path`.
  Result<void> save(const Client& client, const Artifact& artifact) const;
  /// Prints the log, the handle or JSON object (unless the code went to stdout), and any warnings.
  void print(const Client& client, const Artifact& artifact) const;
};

/// As `write_file`, but "-" and any other name of stdout, such as /dev/stdout, are printed.
Result<void> write_output(const std::string& path, std::string_view bytes);

/// Warns if the suffix of `path` names another kind of code, as "k.ptx" does for a cubin.
void warn_of_wrong_suffix(const std::string& path, Kind kind);

}  // namespace kiln::cli
