#pragma once

// The client's HTTP/1.1. Beast parses the replies. The rest of this folder is written by hand
// because it runs in other people's processes: it must survive `fork` and closed descriptors, need
// no thread, raise no signal, and load no library (such as libcurl) that could clash with theirs.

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
HttpReply send_request(Stream& stream, std::string_view head, std::string_view body,
                       Deadline deadline);

/// Reads a reply up to its body, as after CONNECT, and gives its status. Throws `TransportError`.
unsigned read_status(Stream& stream, Deadline deadline);

/// A release as one number that sorts. Empty means 0.1.0, whose replies name no release.
std::uint64_t release_number(std::string_view release);

}  // namespace kiln
