#pragma once

#include "kiln/settings.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {

/// A KILN_HOME for a private service, which outlives the program that starts it and so is killed
/// from here.
class PrivateHome {
 public:
  explicit PrivateHome(std::string_view name = "home") : path_{directory_ / name} {}
  ~PrivateHome();

  const std::filesystem::path& path() const { return path_; }
  /// Where clients have its service listen.
  std::string socket() const;
  ClientSettings settings() const { return {.home = path_}; }
  /// For a `Command` that is to use this home.
  decltype(Command::environment) environment() const;

  /// That of the service that is running here, or 0.
  pid_t pid() const;
  /// Kills the service and waits for its end.
  void kill() const;

 private:
  TempDir directory_;
  std::filesystem::path path_;
};

}  // namespace kiln::test
