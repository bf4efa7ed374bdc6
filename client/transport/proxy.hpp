#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/transport/server_address.hpp"
#include "client/transport/stream.hpp"

namespace kiln {

/// An HTTP proxy between the client and a service.
struct Proxy {
  ServerAddress address;
  std::string variable;     ///< The environment variable that named the proxy.
  std::string credentials;  ///< A `Proxy-Authorization` line with its CRLF, or empty.
};

using GetVariable = std::function<const char*(const char* name)>;

/// The proxy that https_proxy, http_proxy and no_proxy choose, read as curl reads them. Unlike
/// curl, it gives none for loopback: a proxy would take that for its own machine.
Result<std::optional<Proxy>> proxy_for(const ServerAddress& service, const GetVariable& variable);

/// Names the proxy, if any, without its password, for the end of an error message.
std::string advice_on(const std::optional<Proxy>& proxy);

/// A stream that takes requests for `service`. With https it ends at the service, through a tunnel
/// if there is a proxy; with http it ends at the proxy. Throws `TransportError`.
std::unique_ptr<Stream> connect_service(const ServerAddress& service,
                                        const std::optional<Proxy>& proxy,
                                        const std::string& ca_file, Deadline deadline);

}  // namespace kiln
