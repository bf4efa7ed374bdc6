#pragma once

// RESP2, the protocol that every Valkey and every proxy for it speaks without being asked.
//
// The client is written by hand because it needs, at once, Sentinels, clusters, proxies that refuse
// RESP3's HELLO, blocking calls with deadlines, and a limit on a reply's memory. Boost.Redis needs
// RESP3 and has no clusters, and hiredis would replace little more than this parser.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::resp {

using Command = std::vector<std::string>;

struct Value {
  enum class Type : std::uint8_t { null, text, error, array };

  Type type = Type::null;
  std::string text{};  ///< Of a string, a number or an error.
  std::vector<Value> items{};

  bool is_error() const { return type == Type::error; }
  bool operator==(const Value&) const = default;
};

/// Commands that are sent together, and answered in order.
class Pipeline {
 public:
  Pipeline() = default;
  Pipeline(std::initializer_list<Command> commands);

  void add(const Command& command);

  std::string_view bytes() const { return bytes_; }
  std::size_t size() const { return size_; }

 private:
  std::string bytes_;
  std::size_t size_ = 0;
};

/// Throws `Failure`: the connection is of no more use.
[[noreturn]] void fail(std::string message);

/// Gives at least one more byte, or throws. The bytes stay valid until the next call.
using Source = std::function<std::string_view()>;

/// Reads exactly `count` replies. Throws `Failure` if the bytes are not RESP, go on past the last
/// reply, or would take more than `memory_limit` bytes to hold.
std::vector<Value> read_replies(const Source& source, std::size_t count, std::size_t memory_limit);

}  // namespace kiln::resp
