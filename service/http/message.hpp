#pragma once

#include <boost/asio/buffer.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/result.hpp"

namespace kiln::http {

/// Who can connect to a listener: its Unix socket's owner, this machine, or the network.
enum class Exposure : std::uint8_t { owner, loopback, network };

class RequestParser;

/// Views of a request's head. A field that is absent is empty.
struct RequestHead {
  std::string_view method;
  std::string_view target;
  std::string_view content_type;
  std::string_view accept;
  bool has_body = false;
  const RequestParser* parser = nullptr;
  std::string_view peer;  ///< The sender's IP address, or on a Unix socket "uid 1000, pid 4242".

  /// Any other field. Ask before the body is read, whose trailers could add to the fields.
  std::string_view field(std::string_view name) const;
  std::string_view path() const { return target.substr(0, target.find('?')); }
  bool only_reads() const { return method == "GET" || method == "HEAD"; }
};

/// Empty unless `path` fits `pattern`, one segment of which may be in braces. The result is what
/// stands for the braces, decoded: "/sets/a%20b" gives "a b" for "/sets/{name}".
std::optional<std::string> match_path(std::string_view pattern, std::string_view path);

using Buffers = std::vector<boost::asio::const_buffer>;

struct Response {
  /// Bytes that are sent as if they stood at an offset of the body, so that they are not copied.
  struct Insert {
    std::size_t offset;
    std::shared_ptr<const std::string> bytes;
  };

  unsigned status = 200;
  std::string_view media_type = "application/json";  ///< A constant.
  std::string body{};
  std::shared_ptr<const std::string> shared_body{};  ///< If set, it is the body.
  std::vector<Insert> inserts{};                     ///< In the order of their offsets.
  std::string fields{};                              ///< Further header lines, each with its CRLF.

  // Not sent, but kept for `RequestHandler::finish`.
  std::optional<ErrorCode> error{};
  std::string detail{};
  bool is_notable = false;  ///< Worth a line in the log, although it is no error.

  /// `head`, and then the pieces of the content.
  Buffers buffers_after(std::string_view head) const;
  std::size_t content_length() const;
};

enum class Persistence : std::uint8_t { keep_alive, close };

/// The status line and the header lines, with the blank line after them.
std::string head_of(const Response& response, std::string_view request_id, Persistence persistence);

/// The caller's own id if it is fit for a header and a log, else a new one.
std::string request_id(std::string_view proposed);

}  // namespace kiln::http
