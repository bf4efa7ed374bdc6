#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kiln/settings.hpp"
#include "tests/support/files.hpp"
#include "tests/support/http.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {

/// The real kilnd, ready for requests, with its files in a directory of its own.
class Service {
 public:
  /// `flags` are added to `--listen`, `--data`, `--toolkit` and `--workers 2`, or replace them.
  /// `--listen 127.0.0.1:0` takes a free port. Throws, with kilnd's log, if it does not start.
  explicit Service(std::vector<std::string> flags = {},
                   decltype(Command::environment) environment = {});

  /// As KILN_SERVER takes it. With several `--listen`, that of the first.
  const std::string& address() const { return addresses_.at(0); }
  const std::vector<std::string>& addresses() const { return addresses_; }
  /// For a client of this service alone, which does not retry.
  ClientSettings settings() const;
  std::filesystem::path data_directory() const { return directory_ / "data"; }
  pid_t pid() const { return process_->pid(); }
  Process& process() { return *process_; }
  /// What the latest run has logged.
  std::string log() const { return process_->err(); }

  /// Sends SIGTERM, and gives the exit status.
  int stop();
  void kill();
  /// Stops it if it runs, and starts it again with the same flags, data and ports.
  void restart();

  /// A number of `GET /v1/stats`, such as "compiles", "links", "hits", "running" or "queued".
  std::uint64_t stat(std::string_view name) const;
  /// A sample of `GET /metrics`, by its name with the labels.
  std::uint64_t metric(std::string_view name) const;
  /// One request on a connection of its own.
  HttpResponse http(HttpRequest request) const;
  HttpResponse get(std::string target) const;
  HttpResponse post(std::string target, std::string body) const;

  /// What `settings`, `stat` and the requests present, for a service with `--tokens`.
  std::string token;

 private:
  void start();

  TempDir directory_;
  Command command_;
  std::optional<Process> process_;
  std::vector<std::string> addresses_;
};

}  // namespace kiln::test
