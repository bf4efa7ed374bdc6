#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "client/transport/stream.hpp"

namespace kiln {

struct HttpReply {
  unsigned status = 0;
  std::string body;
  bool is_binary = false;  ///< The body is in Kiln's own encoding.
  bool keep_alive = false;
  std::chrono::seconds retry_after{};
  std::string version;  ///< The service's release, if it names one.
};

/// Sends one request and reads its final reply. Throws `TransportError`.
HttpReply exchange(Stream& stream, std::string_view head, std::string_view body, Deadline deadline);

/// Reads a reply up to its body, as after CONNECT, and gives its status. Throws `TransportError`.
unsigned read_status(Stream& stream, Deadline deadline);

/// A release as one number that sorts. An empty name is 0.1.0's, which does not name itself.
std::uint64_t release_number(std::string_view release);

}  // namespace kiln
