#include "cache/shared/valkey/topology.hpp"
#include "tests/fuzz/harness.hpp"

namespace kiln::fuzz {
namespace {

/// One reply, read from pieces of the given size. Empty if it is refused.
std::optional<resp::Value> reply_in(std::string_view bytes, std::size_t piece_size) {
  const auto next_piece = [&] {
    if (bytes.empty()) throw Failure{{ErrorCode::unreachable, "the connection was closed"}};
    const std::string_view piece = bytes.substr(0, piece_size);
    bytes.remove_prefix(piece.size());
    return piece;
  };
  try {
    auto replies = resp::read_replies(next_piece, 1, limits::mib);
    if (bytes.empty()) return std::move(replies.at(0));
  } catch (const Failure& failure) {
    expect(to_valid_utf8(failure.error().message) == failure.error().message);
  }
  return std::nullopt;
}

void feed_valkey_replies(std::string_view bytes) {
  const auto reply = reply_in(bytes, bytes.size());
  expect(reply == reply_in(bytes, 1));
  if (!reply) return;

  const HostPort sender{"sender", 1};
  const auto is_usable = [](const HostPort& server) {
    return server.port != 0 && parse_host_port(to_string(server)) == server;
  };
  if (const auto redirect = redirect_in(*reply, sender)) expect(is_usable(redirect->server));
  if (const auto primary = server_in(*reply, sender)) expect(is_usable(*primary));

  const SlotMap map{*reply, sender};
  expect(std::ranges::all_of(map.servers(), is_usable));
  expect(map.unserved_slots() <= slot_count);
  expect(map.primaries().empty() == (map.unserved_slots() == slot_count));
  if (const HostPort* primary = map.primary_of(bytes)) {
    expect(contains(map.primaries(), *primary));
  } else {
    expect(map.unserved_slots() > 0);
  }
}

Seeds valkey_reply_seeds() {
  return {
      "+OK\r\n",
      "$-1\r\n",
      "$4\r\n{\r\n}\r\n",
      "-MOVED 3999 ::1:6381\r\n",
      "-ASK 3999 :6381\r\n",
      "*2\r\n$9\r\n127.0.0.1\r\n$4\r\n6379\r\n",
      std::string{"*2\r\n*4\r\n:0\r\n:8191\r\n*2\r\n$1\r\na\r\n:7000\r\n*2\r\n$1\r\nb\r\n:7001\r\n"
                  "*3\r\n:8192\r\n:16383\r\n*2\r\n$-1\r\n:7002\r\n"}};
}

}  // namespace

const Harness valkey_replies{"valkey-replies", feed_valkey_replies, valkey_reply_seeds};

}  // namespace kiln::fuzz
