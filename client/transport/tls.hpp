#pragma once

#include <memory>
#include <string>

#include "client/transport/stream.hpp"

namespace kiln {

/// Does the handshake over `socket`. The peer's certificate must name `host` and lead to an
/// authority in `ca_file`, or to one of the system's if that is empty. Throws `TransportError`.
std::unique_ptr<Stream> start_tls(std::unique_ptr<Stream> socket, const std::string& host,
                                  const std::string& ca_file, Deadline deadline);

}  // namespace kiln
