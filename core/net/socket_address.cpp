#include "core/net/socket_address.hpp"

#include <fcntl.h>

#include <filesystem>

#include "core/base/digest.hpp"
#include "core/base/text.hpp"

namespace kiln {

std::optional<HostPort> parse_host_port(std::string_view text,
                                        std::optional<std::uint16_t> default_port) {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = text.find(bracketed ? ']' : ':');
  if (bracketed && end == std::string_view::npos) return std::nullopt;
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(host.size() + (bracketed ? 2 : 0));

  std::optional<std::uint16_t> port = default_port;
  if (!rest.empty()) {
    port = rest.starts_with(':') ? parse_number<std::uint16_t>(rest.substr(1)) : std::nullopt;
  }
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) || contains(std::string_view{".-_:%"}, c);
  };
  if (!port || host.empty() || !std::ranges::all_of(host, fits)) return std::nullopt;
  return HostPort{std::string{host}, *port};
}

std::string to_string(const HostPort& address) {
  return contains(address.host, ':') ? fmt::format("[{}]:{}", address.host, address.port)
                                     : fmt::format("{}:{}", address.host, address.port);
}

UrlParts UrlParts::of(std::string_view text, UserInfo user_info) {
  const auto take_until = [&](std::size_t at, std::size_t gap) -> std::optional<std::string_view> {
    if (at == std::string_view::npos) return std::nullopt;
    return std::exchange(text, text.substr(at + gap)).substr(0, at);
  };
  UrlParts url{.scheme = take_until(text.find("://"), 3)};
  if (user_info == UserInfo::allowed) url.user_info = take_until(text.rfind('@'), 1);
  url.hosts = text.substr(0, text.find('/'));
  url.path = text.substr(url.hosts.size());
  return url;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte =
        text.size() >= 3 && text[0] == '%' ? from_hex(text.substr(1, 2)) : std::nullopt;
    decoded += byte ? byte->front() : text[0];
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

std::optional<UnixAddress> UnixAddress::of(const std::string& path) {
  UnixAddress named;
  constexpr std::size_t room = sizeof named.address_.sun_path - 1;
  std::string name = path;
  if (name.size() > room) {
    const std::filesystem::path whole{path};
    const std::filesystem::path parent = whole.has_parent_path() ? whole.parent_path() : ".";
    named.directory_ = Descriptor{::open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (!named.directory_) return std::nullopt;
    name = fmt::format("/proc/self/fd/{}/{}", named.directory_.get(), whole.filename().string());
  }
  if (name.size() > room) {
    errno = ENAMETOOLONG;
    return std::nullopt;
  }
  name.copy(named.address_.sun_path, room);
  return named;
}

}  // namespace kiln
