#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/store/store.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln::http {

constexpr std::string_view json_type = "application/json";

/// Each role may do what those before it may.
enum class Role : std::uint8_t { anyone, read, compile, admin };
std::string_view name_of(Role role);

struct Caller {
  Tenant tenant;
  Role role = Role::anyone;
};

/// Who can connect to a listener.
enum class Exposure : std::uint8_t { owner, loopback, network };

/// What the service reads of a request's head. A field that is absent is empty.
struct RequestHead {
  std::string_view method;
  std::string_view target;
  std::string_view host;
  std::string_view content_type;
  std::string_view accept;
  std::string_view authorization;
  std::string_view origin;
  std::string_view fetch_site;
  std::string_view toolkit_places;

  std::string_view path() const { return target.substr(0, target.find('?')); }
  bool only_reads() const { return method == "GET" || method == "HEAD"; }

  /// Any other body is JSON, whatever its type says: curl calls it a form unless told otherwise.
  bool is_binary() const {
    return content_type.starts_with(protocol::media_type) ||
           content_type.starts_with(protocol::strict_media_type);
  }
  bool wants_binary() const {
    return accept.starts_with(protocol::media_type) || (is_binary() && accepts_anything());
  }
  bool wants_binary_errors() const {
    return wants_binary() || accept.find(protocol::media_type) != std::string_view::npos;
  }

 private:
  bool accepts_anything() const { return accept.empty() || accept == "*/*"; }
};

struct Traffic;

/// A request that has found its route and may use it. It lives until it is answered.
struct Request {
  RequestHead head;
  Caller caller;
  std::string parameter;  ///< What stood for the braces in the route's path, decoded.
  std::string body;
  Traffic& traffic;  ///< Has the account that the reply counts against.
};

struct Response {
  /// Bytes that are sent as if they stood at an offset of the body, so that they are not copied.
  struct Insert {
    std::size_t offset;
    std::shared_ptr<const std::string> bytes;
  };

  unsigned status = 200;
  std::string_view media_type = json_type;  ///< A constant.
  std::string body{};
  std::shared_ptr<const std::string> shared_body{};  ///< If set, it is the body.
  std::vector<Insert> inserts{};                     ///< In the order of their offsets.
  std::string fields{};                              ///< Further header lines, each with its CRLF.

  // For the log and the metrics.
  std::optional<ErrorCode> error{};
  std::string detail{};
  bool ran_job = false;

  /// What is sent after the head, in order.
  std::vector<std::string_view> content() const;
  std::size_t content_length() const;
};

/// The error as `application/problem+json`, or in binary if the request wants that. Without
/// `status`, the code decides it.
Response problem(const RequestHead& head, const Error& error, std::optional<unsigned> status = {});

enum class Persistence : std::uint8_t { keep_alive, close };

/// The status line and the header lines, with the blank line after them.
std::string head_of(const Response& response, std::string_view request_id, Persistence persistence);

/// The caller's own id if it is fit for a header and a log, else a new one.
std::string request_id(std::string_view proposed);

}  // namespace kiln::http
