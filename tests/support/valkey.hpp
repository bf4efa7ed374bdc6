#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {

/// A program that `./dev test` installs, such as "nginx".
std::string tool(std::string_view name);
/// A loopback port that was free a moment ago.
std::uint16_t free_port();

/// The real valkey-server on a loopback port, keeping nothing on disk.
class ValkeyServer {
 public:
  /// With "--tls-cert-file" among the flags, the port speaks TLS.
  explicit ValkeyServer(std::vector<std::string> flags = {});

  std::uint16_t port() const { return port_; }
  std::string url() const;
  Process& process() { return *process_; }

  void kill() { process_.reset(); }
  /// Starts it again on the same port, empty.
  void restart();
  /// What valkey-cli prints for the command, without the last newline.
  std::string command(std::vector<std::string> words) const;

 private:
  bool start();

  TempDir directory_;
  std::vector<std::string> flags_;
  std::uint16_t port_ = 0;
  std::optional<Process> process_;
};

}  // namespace kiln::test
