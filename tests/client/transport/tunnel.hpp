#pragma once

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <mutex>
#include <thread>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::test {

/// A proxy on loopback, for one connection at a time. It answers CONNECT with `reply`, and then
/// leads to one loopback port, whatever host was asked for.
class Tunnel {
 public:
  Tunnel(std::uint16_t to_port, std::string reply) : reply_{std::move(reply)} {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    if (::bind(listener_.get(), generic(address), size) != 0 || ::listen(listener_.get(), 8) != 0 ||
        ::getsockname(listener_.get(), generic(address), &size) != 0) {
      throw_system_error("listen");
    }
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread{[this, to_port] {
      while (const Descriptor client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        serve(client.get(), to_port);
      }
    }};
  }
  ~Tunnel() { ::shutdown(listener_.get(), SHUT_RDWR); }

  std::string authority() const { return fmt::format("127.0.0.1:{}", port_); }
  std::vector<std::string> requests() const {
    const std::scoped_lock lock{mutex_};
    return requests_;
  }

 private:
  static sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  }
  static sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }
  static Descriptor tcp_socket() {
    return Descriptor{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  }

  static bool pass_on(int from, int to) {
    std::array<char, 4096> bytes{};
    const ssize_t count = ::recv(from, bytes.data(), bytes.size(), 0);
    return count > 0 && ::send(to, bytes.data(), count, MSG_NOSIGNAL) == count;
  }

  void record_request(int client) {
    std::string head;
    for (char c = 0; !head.ends_with("\r\n\r\n") && ::recv(client, &c, 1, 0) == 1;) head += c;
    const std::scoped_lock lock{mutex_};
    requests_.push_back(head);
  }

  void serve(int client, std::uint16_t to_port) {
    record_request(client);
    ::send(client, reply_.data(), reply_.size(), MSG_NOSIGNAL);
    const Descriptor service = tcp_socket();
    sockaddr_in address = loopback(to_port);
    if (::connect(service.get(), generic(address), sizeof address) != 0) return;
    std::array ends{pollfd{client, POLLIN}, pollfd{service.get(), POLLIN}};
    while (::poll(ends.data(), ends.size(), -1) > 0) {
      if (ends[0].revents != 0 && !pass_on(client, service.get())) return;
      if (ends[1].revents != 0 && !pass_on(service.get(), client)) return;
    }
  }

  std::string reply_;
  Descriptor listener_ = tcp_socket();
  std::uint16_t port_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::jthread thread_;
};

}  // namespace kiln::test
