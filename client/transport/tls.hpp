#pragma once

#include <memory>
#include <string>

#include "client/transport/stream.hpp"

namespace kiln {

/// Shakes hands over `socket`, and checks that the peer's certificate is for `host` and leads to
/// one in `ca_file`, or with none to one that the system trusts. Throws `TransportError`.
std::unique_ptr<Stream> secure(std::unique_ptr<Stream> socket, const std::string& host,
                               const std::string& ca_file, Deadline deadline);

}  // namespace kiln
