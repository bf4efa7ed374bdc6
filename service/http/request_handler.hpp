#pragma once

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <functional>

#include "service/http/message.hpp"

namespace kiln::http {

/// Answers one request, and is all that the server knows of the application. It runs on an I/O
/// thread, which it must not block.
class RequestHandler {
 public:
  virtual ~RequestHandler() = default;

  /// Called before the body is read, so that a caller without rights cannot make the server hold
  /// one. Returns the refusal, or nothing if the request may go on.
  virtual std::optional<Response> admit(Exposure exposure) = 0;
  /// The account in `BodyMemory` that the request and its reply count against.
  virtual const std::string& account() const = 0;
  /// Called once the body is whole. It may throw `Failure`, and is cancelled if the caller leaves.
  virtual boost::asio::awaitable<Response> respond() = 0;
  /// Without `status`, the error's code decides the status.
  virtual Response error_reply(const Error& error, std::optional<unsigned> status = {}) const = 0;
  /// Called with every reply before it is sent, to log it, count it and add header fields.
  virtual void finish(Response& response, std::string_view request_id,
                      std::chrono::microseconds took) const = 0;
};

/// The server fills in `head` and `body` as they arrive. A head that cannot be parsed stays empty.
using HandlerFactory =
    std::function<std::unique_ptr<RequestHandler>(const RequestHead& head, std::string& body)>;

}  // namespace kiln::http
