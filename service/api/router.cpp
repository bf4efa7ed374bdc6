#include "service/api/router.hpp"

#include <spdlog/logger.h>

#include <boost/json/serialize.hpp>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/json/objects.hpp"
#include "core/toolkit/toolkit_places.hpp"
#include "service/api/json_replies.hpp"

namespace kiln::api {
namespace {

namespace json = boost::json;

unsigned status_of(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case unauthorized:
      return 401;
    case forbidden:
      return 403;
    case handle_gone:
    case not_found:
      return 404;
    case too_large:
      return 413;
    case busy:
      return 503;
    default:
      if (fault_of(code) == Fault::service) return 500;
      return fault_of(code) == Fault::input ? 422 : 400;
  }
}

spdlog::level::level_enum level_of(const Response& response) {
  if (response.error == ErrorCode::internal) return spdlog::level::err;
  return response.error || response.is_notable ? spdlog::level::info : spdlog::level::debug;
}

/// Logs the fields as JSON without the outer braces. They hold no token and no source.
void log_request(spdlog::logger& log, std::string_view id, const Request& request,
                 const Response& response, std::chrono::microseconds took) {
  const auto level = level_of(response);
  if (!log.should_log(level)) return;

  constexpr std::size_t text_bytes = 512;
  json::object fields{{"id", id},
                      {"method", json_text(request.head.method.substr(0, text_bytes))},
                      {"path", json_text(request.head.path().substr(0, text_bytes))},
                      {"tenant", request.caller.tenant.name},
                      {"status", response.status},
                      {"bytes", response.content_length()},
                      {"microseconds", took.count()}};
  if (response.error) {
    fields["code"] = name_of(*response.error);
    // Other messages may quote the caller's source or options.
    if (fault_of(*response.error) == Fault::service) {
      fields["detail"] = json_text(response.detail.substr(0, text_bytes));
    }
  }
  const std::string object = json::serialize(fields);
  log.log(level, spdlog::string_view_t{object.data() + 1, object.size() - 2});
}

/// libkiln knows a service that is too old by the start of this message.
Error no_route(const Routes& routes, std::string_view path) {
  const auto last_word = [](std::string_view of) {
    const auto words = split(of, '/');
    return words.empty() ? "" : lower_case(words.back());
  };
  const std::string wanted = last_word(path);
  const auto like = std::ranges::find_if(
      routes, [&](const Route& route) { return last_word(route.path) == wanted; });
  const std::string advice =
      like == routes.end()
          ? "the manual's http-api.md lists the routes, and / is the status page"
          : fmt::format("try {} {}, and check that the service's address has no path of its own",
                        like->method, like->path);
  return {ErrorCode::not_found, fmt::format("there is no route {}; {}", quote(path), advice)};
}

class RouteHandler final : public http::RequestHandler {
 public:
  RouteHandler(const Routes& routes, const Access& access, spdlog::logger& log, Request request)
      : routes_{routes}, access_{access}, log_{log}, request_{std::move(request)} {}

  std::optional<Response> admit(http::Exposure exposure) override {
    if (auto refusal = find_route()) return refusal;
    const http::RequestHead& head = request_.head;
    auto caller = access_.admit(head, exposure, route_->role);
    if (!caller) return problem(request_, caller.error());
    request_.caller = std::move(*caller);
    request_.toolkit_places = head.field(toolkit_places_header);
    request_.user_agent = head.field("User-Agent");
    if (head.only_reads() && head.has_body) {
      return problem(request_, {ErrorCode::bad_request,
                                "a GET request cannot have a body; send it without one"});
    }
    if (request_.server.stopping && route_->role != Role::anyone) {
      return problem(request_, service_is_stopping());
    }
    return std::nullopt;
  }

  const std::string& account() const override { return request_.caller.tenant.name; }
  boost::asio::awaitable<Response> respond() override { return route_->handler(request_); }

  Response error_reply(const Error& error, std::optional<unsigned> status) const override {
    return problem(request_, error, status);
  }

  void finish(Response& response, std::string_view id,
              std::chrono::microseconds took) const override {
    static const auto version = fmt::format("{}: {}\r\n", protocol::version_header, kiln_version());
    response.fields += version;
    if (route_) request_.server.latencies.at(route_->path).observe(took);
    if (response.error) request_.server.errors.at(static_cast<std::size_t>(*response.error)).add();
    log_request(log_, id, request_, response, took);
  }

 private:
  /// Sets `route_`, or returns the refusal.
  std::optional<Response> find_route() {
    const std::string_view method = request_.head.method == "HEAD" ? "GET" : request_.head.method;
    const std::string_view path = request_.head.path();
    std::vector<std::string_view> other_methods;
    for (const Route& route : routes_) {
      auto parameter = http::match_path(route.path, path);
      if (!parameter) continue;
      if (route.method == method) {
        route_ = &route;
        request_.parameter = std::move(*parameter);
        return std::nullopt;
      }
      other_methods.push_back(route.method);
    }
    if (other_methods.empty()) {
      return problem(request_, no_route(routes_, path));
    }
    const std::string allowed = join(other_methods, ", ");
    Response response = problem(
        request_,
        {ErrorCode::bad_request,
         fmt::format("{} takes only {}; send the request with that method", quote(path), allowed)},
        405);
    response.fields = fmt::format("Allow: {}\r\n", allowed);
    return response;
  }

  const Routes& routes_;
  const Access& access_;
  spdlog::logger& log_;
  Request request_;
  const Route* route_ = nullptr;
};

}  // namespace

Response problem(const Request& request, const Error& error, std::optional<unsigned> status) {
  Response response{.status = status.value_or(status_of(error.code)),
                    .error = error.code,
                    .detail = error.message};
  const bool binary = request.wants_binary() ||
                      request.head.accept.find(protocol::media_type) != std::string_view::npos;
  response.media_type = binary ? protocol::media_type : "application/problem+json";
  response.body = binary ? encode(error) : json_body(to_json(error, response.status));
  if (error.code == ErrorCode::busy) response.fields = "Retry-After: 1\r\n";
  if (error.code == ErrorCode::unauthorized) response.fields = "WWW-Authenticate: Bearer\r\n";
  return response;
}

// A route, and with it each closure below, outlives its requests.

Route::Handler run_inline(Respond respond) {
  return [respond = std::move(respond)](Request& request) -> boost::asio::awaitable<Response> {
    co_return respond(request);
  };
}

Route::Handler run_on(boost::asio::thread_pool& pool, Respond respond) {
  return [&pool, respond = std::move(respond)](Request& request) {
    return offload(pool, [&respond, &request] { return respond(request); });
  };
}

http::HandlerFactory make_router(const Routes& routes, const Access& access,
                                 http::ServerState& server, spdlog::logger& log) {
  for (const Route& route : routes) server.latencies[route.path];
  return [&](const http::RequestHead& head, std::string& body) {
    return std::make_unique<RouteHandler>(routes, access, log, Request{head, body, server});
  };
}

}  // namespace kiln::api
