#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <unordered_map>

#include "client/session/session.hpp"
#include "core/base/text.hpp"
#include "core/net/socket_address.hpp"
#include "kiln/client.hpp"
#include "probe.hpp"

namespace kiln::probe {
namespace {

/// The fastest possible client of Valkey: one write, and one read into a preallocated buffer.
class BareValkey {
 public:
  /// `address` is a port on loopback, or the path of a socket.
  BareValkey(const std::string& address, const std::string& value)
      : expected_{fmt::format("${}\r\n{}\r\n", value.size(), value)}, reply_{expected_} {
    const auto port = parse_number<std::uint16_t>(address);
    socket_ = Descriptor{::socket(port ? AF_INET : AF_UNIX, SOCK_STREAM, 0)};
    if (port) {
      const int on = 1;
      ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      const sockaddr_in loopback{AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
      connect(reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback);
    } else {
      connect(UnixAddress::of(address).value().get(), UnixAddress::size);
    }
    call("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n" + expected_, std::string_view{"+OK\r\n"}.size());
  }

  void get() { call("*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", reply_.size()); }
  bool got_the_value() const { return reply_ == expected_; }

 private:
  void connect(const sockaddr* address, socklen_t size) {
    if (::connect(socket_.get(), address, size) != 0) throw_system_error("connect");
  }

  void call(std::string_view request, std::size_t reply_size) {
    if (!write_all(socket_.get(), request)) throw_system_error("write");
    if (::recv(socket_.get(), reply_.data(), reply_size, MSG_WAITALL) < 0) {
      throw_system_error("recv");
    }
  }

  Descriptor socket_;
  const std::string expected_;
  std::string reply_;
};

CompileRequest request_for(const std::string& path, std::size_t serial) {
  return {.source = numbered(read_file(path).value(), serial), .options = {"-arch=sm_90"}};
}

/// A `Session` is a `Client` without its memo, so each call goes to the service.
void time_hit(Session& session, const CompileRequest& request) {
  bool is_whole_hit = false;
  time("kiln", [&] {
    const protocol::Answer answer = session.compile(request).value().answer;
    is_whole_hit = answer.cached && !answer.products.front().bytes.empty();
  });
  expect(is_whole_hit, "a repeat was no hit, or came without its bytes");
}

}  // namespace

void hits(const Arguments& arguments) {
  const CompileRequest request = request_for(arguments.at(0), 0);
  Session session{{}};
  const std::string bytes = session.compile(request)->answer.products.front().bytes;
  std::optional<BareValkey> valkey;
  if (arguments.size() > 2) valkey.emplace(arguments.at(2), bytes);

  // In turns, so that a change in the machine's load affects both sides.
  constexpr std::size_t turn = 500;
  for (std::size_t done = 0; done < std::stoul(arguments.at(1)); done += turn) {
    for (std::size_t i = 0; i < turn; ++i) time_hit(session, request);
    if (!valkey) continue;
    for (std::size_t i = 0; i < turn; ++i) time("valkey", [&] { valkey->get(); });
    expect(valkey->got_the_value(), "Valkey gave other bytes");
  }
}

void stored_hits(const Arguments& arguments) {
  Session session{{}};
  for (std::size_t serial = 0; serial < std::stoul(arguments.at(1)); ++serial) {
    time_hit(session, request_for(arguments.at(0), serial));
  }
}

void repeats(const Arguments& arguments) {
  const CompileRequest request{.source = request_for(arguments.at(0), 0).source};
  const Client client;
  const auto up_to_kernel = [&] {
    return client.load(client.compile(request)->handle)->kernel("kernel").value();
  };
  const std::unordered_map<std::string, Kernel> map{{request.source, up_to_kernel()}};
  const std::size_t count = std::stoul(arguments.at(1));
  for (std::size_t i = 0; i < count; ++i) time("kiln", up_to_kernel);
  for (std::size_t i = 0; i < count; ++i) time("map", [&] { map.at(request.source).native(); });
}

void loads(const Arguments& arguments) {
  const std::string cubin = read_file(arguments.at(0)).value();
  for (std::size_t left = std::stoul(arguments.at(1)); left > 0; --left) {
    Result<Kernel> kernel;  // Unloaded once the clock has stopped.
    time("kiln", [&] { kernel = load(cubin)->kernel("kernel").value(); });
  }
}

}  // namespace kiln::probe
