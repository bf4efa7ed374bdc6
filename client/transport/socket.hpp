#pragma once

#include <memory>

#include "client/transport/server_address.hpp"
#include "client/transport/stream.hpp"

namespace kiln {

/// Connects, without TLS whatever the scheme. Throws `TransportError`.
std::unique_ptr<Stream> connect_socket(const ServerAddress& address, Deadline deadline);

/// Waits for one of `poll`'s events. False if the deadline comes first. Throws `Failure` if the
/// thread's call has to end.
bool wait_for(int fd, short events, Deadline deadline);

}  // namespace kiln
