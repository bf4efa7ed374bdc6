#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "tests/support/service.hpp"

namespace kiln::test {

/// A proxy on a Unix socket, for one connection at a time, which changes what passes through.
class Relay {
 public:
  using Forward = std::function<HttpResponse(const HttpRequest&)>;
  /// Gives the bytes for the client, as pieces that it gets to read one by one.
  using Script = std::function<std::vector<std::string>(HttpRequest, const Forward&)>;

  /// `service` must outlive this.
  Relay(const Service& service, Script script);
  ~Relay();

  ClientSettings settings() const;
  unsigned connections() const { return connections_; }
  std::size_t pieces_sent() const { return pieces_sent_; }

 private:
  void serve(int client);

  const Service& service_;
  Script script_;
  TempDir directory_;
  Descriptor listener_;
  std::atomic<unsigned> connections_ = 0;
  std::atomic<std::size_t> pieces_sent_ = 0;
  std::jthread thread_;
};

std::string to_string(HttpResponse response);

}  // namespace kiln::test
