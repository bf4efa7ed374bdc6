#include "tests/support/relay.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "core/base/text.hpp"
#include "core/net/socket_address.hpp"

namespace kiln::test {
namespace {

/// Fewer bytes at the end of the stream.
std::string receive(int socket, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(count == 0 ? 0 : std::max(::recv(socket, bytes.data(), count, MSG_WAITALL), 0L));
  return bytes;
}

std::optional<HttpRequest> receive_request(int socket) {
  std::string head;
  while (!head.ends_with("\r\n\r\n")) {
    const std::string next = receive(socket, 1);
    if (next.empty()) return std::nullopt;
    head += next;
  }
  const auto words = split(head, ' ');
  HttpRequest request{std::string{words.at(0)}, std::string{words.at(1)}};
  for (const std::string_view line : split(head, '\n')) {
    if (const std::size_t colon = line.find(": "); colon != std::string_view::npos) {
      request.headers.emplace(line.substr(0, colon), trim(line.substr(colon + 1)));
    }
  }
  const auto length = request.headers.extract("Content-Length");
  if (length) request.body = receive(socket, std::stoul(length.mapped()));
  return request;
}

}  // namespace

Relay::Relay(const Service& service, Script script)
    : service_{service},
      script_{std::move(script)},
      listener_{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
  const auto address = UnixAddress::of(directory_ / "socket");
  if (::bind(listener_.get(), address->get(), UnixAddress::size) != 0 ||
      ::listen(listener_.get(), 8) != 0) {
    throw_system_error("listen");
  }
  thread_ = std::jthread{[this] {
    while (const Descriptor client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      ++connections_;
      serve(client.get());
    }
  }};
}

Relay::~Relay() {
  ::shutdown(listener_.get(), SHUT_RDWR);
}

ClientSettings Relay::settings() const {
  ClientSettings settings = service_.settings();
  settings.server = "unix:" + (directory_ / "socket").string();
  return settings;
}

void Relay::serve(int client) {
  const Forward forward = [&](const HttpRequest& request) { return service_.http(request); };
  while (auto request = receive_request(client)) {
    for (const std::string& piece : script_(*std::move(request), forward)) {
      ::send(client, piece.data(), piece.size(), MSG_NOSIGNAL);
      ++pieces_sent_;
      eventually([&] {
        int unread = 0;
        return ::ioctl(client, SIOCOUTQ, &unread) != 0 || unread == 0;
      });
    }
  }
}

std::string to_string(HttpResponse response) {
  response.headers["content-length"] = std::to_string(response.body.size());
  std::string text = fmt::format("HTTP/1.1 {} Relayed\r\n", response.status);
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
  return fmt::format("{}\r\n{}", text, response.body);
}

}  // namespace kiln::test
