#include "client/transport/proxy.hpp"

#include <arpa/inet.h>
#include <openssl/evp.h>

#include "client/transport/http.hpp"
#include "client/transport/socket.hpp"
#include "client/transport/tls.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

using Scheme = ServerAddress::Scheme;

/// The 4 or 16 bytes of an IP address. Empty for a host name.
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
  const UrlParts url = UrlParts::of(text, UrlParts::UserInfo::allowed);
  const std::string scheme = lower_case(url.scheme.value_or("http"));
  const bool is_secure = scheme == "https";
  const auto host = parse_host_port(url.hosts, is_secure ? 443 : 1080);
  if (!host || (!is_secure && scheme != "http")) return std::nullopt;
  return Proxy{.address = {.scheme = is_secure ? Scheme::https : Scheme::http, .host = *host},
               .credentials = url.user_info ? credentials_line(*url.user_info) : ""};
}

std::unique_ptr<Stream> connect_directly(const ServerAddress& address, const std::string& ca_file,
                                         Deadline deadline) {
  auto socket = connect_socket(address, deadline);
  if (address.scheme != Scheme::https) return socket;
  return start_tls(std::move(socket), address.host.host, ca_file, deadline);
}

void open_tunnel(Stream& stream, const Proxy& proxy, const HostPort& host, Deadline deadline) {
  stream.send(fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", to_string(host),
                          proxy.credentials),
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

std::string advice_on(const std::optional<Proxy>& proxy) {
  if (!proxy) return {};
  return fmt::format(" ({} names the proxy {}; hosts in no_proxy are reached without it)",
                     proxy->variable, to_string(proxy->address));
}

std::unique_ptr<Stream> connect_service(const ServerAddress& service,
                                        const std::optional<Proxy>& proxy,
                                        const std::string& ca_file, Deadline deadline) {
  if (!proxy) return connect_directly(service, ca_file, deadline);
  auto stream = connect_directly(proxy->address, "", deadline);
  if (service.scheme != Scheme::https) return stream;
  open_tunnel(*stream, *proxy, service.host, deadline);
  return start_tls(std::move(stream), service.host.host, ca_file, deadline);
}

}  // namespace kiln
