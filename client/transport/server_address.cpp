#include "client/transport/server_address.hpp"

#include "core/base/text.hpp"

namespace kiln {

using Scheme = ServerAddress::Scheme;

Result<ServerAddress> parse_server_address(std::string_view text) {
  text = trim(text);
  if (text.starts_with("unix:") && text != "unix:") {
    return ServerAddress{.socket_path = std::string{text.substr(text.find(':') + 1)}};
  }
  const bool secure = text.starts_with("https://");
  if (secure || text.starts_with("http://")) {
    const std::string_view rest = text.substr(text.find("//") + 2);
    const std::string_view authority = rest.substr(0, rest.find('/'));
    std::string_view prefix = rest.substr(authority.size());
    while (prefix.ends_with('/')) prefix.remove_suffix(1);
    const auto host = parse_host_port(authority, secure ? 443 : 80);
    if (host && std::ranges::all_of(prefix, [](unsigned char c) { return std::isgraph(c); })) {
      return ServerAddress{.scheme = secure ? Scheme::https : Scheme::http,
                           .host = *host,
                           .prefix = std::string{prefix}};
    }
  }
  return Error{
      ErrorCode::bad_request,
      fmt::format("the server address {} is not unix:PATH, http://HOST:PORT or https://HOST:PORT",
                  quote(text))};
}

std::string to_string(const ServerAddress& address) {
  if (address.scheme == Scheme::unix_socket) return "unix:" + address.socket_path;
  return fmt::format("{}{}{}", address.scheme == Scheme::https ? "https://" : "http://",
                     to_string(address.host), address.prefix);
}

}  // namespace kiln
