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

/// Writes a self-signed certificate for "localhost" to `file`, and its key to `file` + ".key".
/// Returns `file`.
std::string make_certificate(const std::string& file);
/// For a server with that certificate, which demands of clients one that leads to `authority`.
std::vector<std::string> tls_flags(const std::string& certificate, const std::string& authority);

/// The real valkey-server on a loopback port, keeping nothing on disk.
class ValkeyServer {
 public:
  /// With "--tls-cert-file" among the flags, the port speaks TLS. With "--sentinel", it is one.
  explicit ValkeyServer(std::vector<std::string> flags = {});

  std::uint16_t port() const { return port_; }
  std::string url() const;
  Process& process() { return *process_; }

  void kill() { process_.reset(); }
  /// Starts it again on the same port, empty.
  void restart();
  /// What valkey-cli prints for the command, without the last newline.
  std::string command(std::vector<std::string> words) const;
  /// Whether the answer to `command` has this text in it, now or soon.
  bool comes_to_say(const std::vector<std::string>& words, std::string_view text) const;

 private:
  bool start();

  TempDir directory_;
  std::vector<std::string> flags_;
  std::uint16_t port_ = 0;
  std::optional<Process> process_;
};

}  // namespace kiln::test
