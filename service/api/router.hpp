#pragma once

#include <spdlog/fwd.h>

#include "core/protocol/protocol.hpp"
#include "service/api/access.hpp"
#include "service/http/offload.hpp"
#include "service/http/server_state.hpp"

namespace kiln::api {

using http::Response;

/// A request as its route sees it. It lives until it is answered.
struct Request {
  const http::RequestHead& head;
  std::string& body;
  http::ServerState& server;
  Caller caller{};
  std::string parameter{};            ///< What stood for the braces in the route's path, decoded.
  std::string_view toolkit_places{};  ///< The header field that says where its toolkits are.
  std::string_view user_agent{};

  /// Any other body is JSON, whatever its type says: curl calls it a form unless told otherwise.
  bool is_binary() const {
    return head.content_type.starts_with(protocol::media_type) ||
           head.content_type.starts_with(protocol::strict_media_type);
  }
  bool wants_binary() const {
    const bool accepts_anything = head.accept.empty() || head.accept == "*/*";
    return head.accept.starts_with(protocol::media_type) || (is_binary() && accepts_anything);
  }
};

/// The error as `application/problem+json`, or in binary if the request accepts that. Without
/// `status`, the error's code decides the status.
Response problem(const Request& request, const Error& error, std::optional<unsigned> status = {});

inline Error service_is_stopping() {
  return {ErrorCode::busy,
          "the service is stopping; try again once it is back, or on another node"};
}

struct Route {
  /// Runs on an I/O thread, which it must not block. It may throw `Failure`, and it is cancelled
  /// if the caller leaves.
  using Handler = std::function<boost::asio::awaitable<Response>(Request&)>;

  std::string_view method;
  std::string path;  ///< One segment may be in braces: "/v1/artifacts/{handle}".
  Role role;         ///< The least that a caller must have.
  Handler handler;
};

using Routes = std::vector<Route>;

using Respond = std::function<Response(const Request&)>;
/// A handler for a function that never waits.
Route::Handler run_inline(Respond respond);
/// A handler for a function that blocks.
Route::Handler run_on(boost::asio::thread_pool& pool, Respond respond);

/// Makes the HTTP server's handlers, which find a request's route, check the caller's
/// rights, run the route and log the reply. The arguments must outlive the result.
http::HandlerFactory make_router(const Routes& routes, const Access& access,
                                 http::ServerState& server, spdlog::logger& log);

}  // namespace kiln::api
