#pragma once

#include <boost/asio/awaitable.hpp>
#include <functional>
#include <string_view>
#include <vector>

#include "service/http/message.hpp"

namespace kiln::http {

struct Route {
  /// Runs on an I/O thread, which it must not block. It may throw `Failure`, and it is cancelled
  /// if the caller leaves.
  using Handler = std::function<boost::asio::awaitable<Response>(Request&)>;

  std::string_view method;
  std::string_view path;  ///< One segment may be in braces: "/v1/artifacts/{handle}".
  Role role;
  Handler handler;
};

using Routes = std::vector<Route>;

/// For a handler that never waits.
inline Route::Handler at_once(std::function<Response(Request&)> respond) {
  // The route, and with it this closure, outlives its requests.
  return [respond = std::move(respond)](Request& request) -> boost::asio::awaitable<Response> {
    co_return respond(request);
  };
}

struct Match {
  const Route* route = nullptr;
  std::string parameter;
  std::string allowed;  ///< Without a route: the other methods that the path has.
};

Match match(const Routes& routes, const RequestHead& head);

}  // namespace kiln::http
