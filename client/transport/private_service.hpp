#pragma once

#include <memory>

#include "client/transport/stream.hpp"
#include "core/home.hpp"

namespace kiln {

/// Connects to the service in `home`, and starts it first if none answers. Of many callers at once,
/// in any processes, one starts it. It is no child of the caller and outlives it until idle.
/// Throws `TransportError` if the connection fails, and `Failure` if the start does.
std::unique_ptr<Stream> connect_or_start(const Home& home, Deadline deadline);

}  // namespace kiln
