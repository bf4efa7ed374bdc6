#include "client/transport/proxy.hpp"

#include <arpa/inet.h>
#include <openssl/evp.h>

#include <array>

#include "client/transport/exchange.hpp"
#include "client/transport/socket.hpp"
#include "client/transport/tls.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

using Scheme = ServerAddress::Scheme;

/// Of 4 or 16 bytes, or empty for a name.
std::string ip_bytes(const std::string& text) {
  const bool is_v6 = contains(text, ':');
  std::string bytes(is_v6 ? 16 : 4, '\0');
  return ::inet_pton(is_v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) == 1 ? bytes : "";
}

/// `network` is an address, or a range like "10.0.0.0/8".
bool is_in_network(const std::string& ip, std::string_view network) {
  const std::size_t slash = network.find('/');
  const std::string start = ip_bytes(std::string{network.substr(0, slash)});
  const std::size_t all = 8 * ip.size();
  const auto bits =
      slash == std::string_view::npos ? all : parse_number<std::size_t>(network.substr(slash + 1));
  if (start.size() != ip.size() || !bits || *bits > all) return false;
  for (std::size_t bit = 0; bit < *bits; ++bit) {
    if (((ip[bit / 8] ^ start[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool is_in_domain(std::string_view name, std::string_view domain) {
  if (name.ends_with('.')) name.remove_suffix(1);
  if (domain.ends_with('.')) domain.remove_suffix(1);
  if (domain.starts_with('.')) domain.remove_prefix(1);
  return name == domain || name.ends_with(fmt::format(".{}", domain));
}

/// `hosts` is written like no_proxy.
bool is_listed(const std::string& host, std::string_view hosts) {
  if (hosts == "*") return true;
  std::string list = lower_case(hosts);
  std::ranges::replace_if(list, [](char c) { return c == ' ' || c == '\t'; }, ',');
  const std::string ip = ip_bytes(host);
  return std::ranges::any_of(split(list, ','), [&](std::string_view entry) {
    return ip.empty() ? is_in_domain(lower_case(host), entry) : is_in_network(ip, entry);
  });
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' &&
        std::from_chars(&text[1], text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

std::string credentials_line(std::string_view user_info) {
  const std::string plain = percent_decoded(user_info) + (contains(user_info, ':') ? "" : ":");
  std::string base64((plain.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(base64.data()),
                  reinterpret_cast<const unsigned char*>(plain.data()),
                  static_cast<int>(plain.size()));
  return fmt::format("Proxy-Authorization: Basic {}\r\n", base64);
}

/// Reads "[SCHEME://][USER[:PASSWORD]@]HOST[:PORT][/]".
std::optional<Proxy> parse_proxy(std::string_view text) {
  std::string scheme = "http";
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    scheme = lower_case(text.substr(0, end));
    text.remove_prefix(end + 3);
  }
  Proxy proxy;
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    proxy.credentials = credentials_line(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  const bool is_secure = scheme == "https";
  const auto host = parse_host_port(text.substr(0, text.find('/')), is_secure ? 443 : 1080);
  if (!host || (!is_secure && scheme != "http")) return std::nullopt;
  proxy.address = {.scheme = is_secure ? Scheme::https : Scheme::http, .host = *host};
  return proxy;
}

std::unique_ptr<Stream> connect_directly(const ServerAddress& address, const std::string& ca_file,
                                         Deadline deadline) {
  auto socket = connect_socket(address, deadline);
  if (address.scheme != Scheme::https) return socket;
  return secure(std::move(socket), address.host.host, ca_file, deadline);
}

void open_tunnel(Stream& stream, const Proxy& proxy, const HostPort& host, Deadline deadline) {
  const std::string target = to_string(host);
  stream.send(
      fmt::format("CONNECT {} HTTP/1.1\r\nHost: {}\r\n{}\r\n", target, target, proxy.credentials),
      {}, deadline);
  const unsigned status = read_status(stream, deadline);
  if (status / 100 == 2) return;
  using enum TransportError::Cause;
  throw TransportError{
      status >= 500 ? down : untrusted,
      fmt::format("the proxy refused a tunnel with HTTP {}{}", status,
                  status == 407 ? ": it wants a valid USER:PASSWORD@ in its URL" : "")};
}

}  // namespace

Result<std::optional<Proxy>> proxy_for(const ServerAddress& service, const GetVariable& variable) {
  if (service.scheme == Scheme::unix_socket) return std::optional<Proxy>{};
  const auto value_of = [&](const char* name) {
    const char* value = variable(name);
    return trim(value ? value : "");
  };
  const auto first_set = [&](const char* lower, const char* upper) {
    return value_of(lower).empty() ? upper : lower;
  };
  // Not HTTP_PROXY, which a CGI program gets from a request's `Proxy` header.
  const char* name =
      service.scheme == Scheme::https ? first_set("https_proxy", "HTTPS_PROXY") : "http_proxy";
  const std::string& host = service.host.host;
  if (value_of(name).empty() || is_listed(host, "localhost,127.0.0.0/8,::1,0.0.0.0,::") ||
      is_listed(host, value_of(first_set("no_proxy", "NO_PROXY")))) {
    return std::optional<Proxy>{};
  }
  auto proxy = parse_proxy(value_of(name));
  if (!proxy) {  // The value stays out of the message, as it may hold a password.
    return Error{ErrorCode::bad_request,
                 fmt::format("{} is not of the form http[s]://[USER:PASSWORD@]HOST:PORT; to reach "
                             "{} without a proxy, add it to no_proxy",
                             name, quote(host))};
  }
  proxy->variable = name;
  return proxy;
}

std::string advice_on(const Proxy& proxy) {
  return fmt::format(" ({} names the proxy {}; hosts in no_proxy are reached without it)",
                     proxy.variable, to_string(proxy.address));
}

std::unique_ptr<Stream> connect_service(const ServerAddress& service,
                                        const std::optional<Proxy>& proxy,
                                        const std::string& ca_file, Deadline deadline) {
  if (!proxy) return connect_directly(service, ca_file, deadline);
  auto stream = connect_directly(proxy->address, "", deadline);
  if (service.scheme != Scheme::https) return stream;
  open_tunnel(*stream, *proxy, service.host, deadline);
  return secure(std::move(stream), service.host.host, ca_file, deadline);
}

}  // namespace kiln
