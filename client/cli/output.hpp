#pragma once

#include <optional>

#include "client/cli/command.hpp"
#include "kiln/client.hpp"

namespace kiln::cli {

/// What `compile` and `link` are to make, and where it goes.
struct Output {
  std::string path;
  std::string emit;
  std::string toolkit;
  std::string embed;
  Words keep_kernels;
  Words keep_globals;
  bool prune_globals = false;
  bool json = false;
  bool quiet = false;

  /// They point into this.
  std::vector<Option> options();
  Result<void> check() const;

  std::optional<Kind> kind() const;
  bool prunes() const;
  /// With no inputs and no options yet.
  LinkRequest link_request() const;

  /// Fetches the bytes and writes them, if there is a `path`.
  Result<void> save(const Client& client, const Artifact& artifact) const;
  /// The log and any surprise, and unless the bytes went to stdout, the handle or the object, as
  /// asked.
  void print(const Artifact& artifact) const;
};

/// To stdout for "-" and its other names. Otherwise as `write_file`.
Result<void> write_output(const std::string& path, std::string_view bytes);

}  // namespace kiln::cli
