#include "cache/shared/valkey/resp.hpp"

#include "core/base/text.hpp"
#include "kiln/error.hpp"

namespace kiln::resp {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t longest_line = 64 << 10;
constexpr unsigned deepest_array = 8;

class Reader {
 public:
  Reader(const Source& source, std::size_t memory_limit) : source_{source}, room_{memory_limit} {}

  Value read(unsigned depth = 0) {
    take_room(sizeof(Value));
    const std::string line = read_line();
    const std::string_view rest = std::string_view{line}.substr(line.empty() ? 0 : 1);
    if (line.starts_with('+') || line.starts_with(':') || line.starts_with('-')) {
      take_room(rest.size());
      return {line.starts_with('-') ? Value::Type::error : Value::Type::text, std::string{rest}};
    }
    if (line == "$-1" || line == "*-1") return {};

    const auto size = parse_number<std::size_t>(rest);
    if (size && line.starts_with('$')) return {Value::Type::text, read_bulk(*size)};
    if (!size || !line.starts_with('*')) fail("the reply is not Valkey's: " + quote(line));
    if (depth == deepest_array) fail("the reply is nested too deeply");
    Value array{Value::Type::array};
    while (array.items.size() < *size) array.items.push_back(read(depth + 1));
    return array;
  }

  bool has_unread_bytes() const { return !unread_.empty(); }

 private:
  std::string read_line() {
    std::string line;
    while (!line.ends_with('\n')) {
      if (unread_.empty()) unread_ = source_();
      line += take(std::min(unread_.find('\n'), unread_.size()) + 1);
      if (line.size() > longest_line) fail("a line of the reply is too long");
    }
    if (!line.ends_with(line_end)) fail("the reply is not Valkey's: " + quote(line));
    line.resize(line.size() - line_end.size());
    return line;
  }

  std::string read_bulk(std::size_t size) {
    take_room(size);
    std::string text;
    text.reserve(size);
    while (text.size() < size) {
      if (unread_.empty()) unread_ = source_();
      text += take(size - text.size());
    }
    if (!read_line().empty()) fail("a string of the reply is longer than it says");
    return text;
  }

  std::string_view take(std::size_t most) {
    const std::string_view taken = unread_.substr(0, most);
    unread_.remove_prefix(taken.size());
    return taken;
  }

  void take_room(std::size_t bytes) {
    if (bytes > room_) fail("the reply is too large");
    room_ -= bytes;
  }

  const Source& source_;
  std::string_view unread_;
  std::size_t room_;
};

}  // namespace

void fail(std::string message) {
  throw Failure{{ErrorCode::unreachable, std::move(message)}};
}

Pipeline::Pipeline(std::initializer_list<Command> commands) {
  for (const Command& command : commands) add(command);
}

void Pipeline::add(const Command& command) {
  bytes_ += fmt::format("*{}\r\n", command.size());
  for (const std::string& word : command) {
    bytes_.append(fmt::format("${}\r\n", word.size())).append(word).append(line_end);
  }
  ++size_;
}

std::vector<Value> read_replies(const Source& source, std::size_t count, std::size_t memory_limit) {
  Reader reader{source, memory_limit};
  std::vector<Value> replies;
  while (replies.size() < count) replies.push_back(reader.read());
  if (reader.has_unread_bytes()) fail("there are more replies than commands");
  return replies;
}

}  // namespace kiln::resp
