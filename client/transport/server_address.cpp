#include "client/transport/server_address.hpp"

#include "core/base/text.hpp"

namespace kiln {

using Scheme = ServerAddress::Scheme;

Result<ServerAddress> parse_server_address(std::string_view text) {
  text = trim(text);
  if (text.starts_with("unix:") && text != "unix:") {
    return ServerAddress{.socket_path = std::string{text.substr(text.find(':') + 1)}};
  }
  UrlParts url = UrlParts::of(text, UrlParts::UserInfo::none);
  while (url.path.ends_with('/')) url.path.remove_suffix(1);
  const bool secure = url.scheme == "https";
  const auto host = parse_host_port(url.hosts, secure ? 443 : 80);
  if (host && (secure || url.scheme == "http") &&
      std::ranges::all_of(url.path, [](unsigned char c) { return std::isgraph(c); })) {
    return ServerAddress{.scheme = secure ? Scheme::https : Scheme::http,
                         .host = *host,
                         .prefix = std::string{url.path}};
  }
  if (contains(url.hosts, '@')) {  // The text stays out of the message, as it may hold a password.
    return Error{ErrorCode::bad_request,
                 "the server address has a user name; remove it from KILN_SERVER, and put the "
                 "token in KILN_TOKEN"};
  }
  std::string example = "http://localhost:7878";
  if (!url.scheme && text.starts_with('/')) example = fmt::format("unix:{}", text);
  if (!url.scheme && host) example = fmt::format("http://{}", text);
  return Error{ErrorCode::bad_request,
               fmt::format("the server address {} is not unix:PATH, http://HOST:PORT or "
                           "https://HOST:PORT; set KILN_SERVER to one like {}",
                           quote(text), quote(example))};
}

std::string to_string(const ServerAddress& address) {
  if (address.scheme == Scheme::unix_socket) return "unix:" + address.socket_path;
  return fmt::format("{}{}{}", address.scheme == Scheme::https ? "https://" : "http://",
                     to_string(address.host), address.prefix);
}

}  // namespace kiln
