#include "service/api/kernel_routes.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "service/api/binary_replies.hpp"
#include "service/api/heavy_work.hpp"
#include "service/api/json_replies.hpp"
#include "service/api/json_requests.hpp"
#include "service/http/traffic.hpp"

namespace kiln::http {
namespace {

using boost::asio::awaitable;
using boost::asio::thread_pool;

/// The body as a `T`, after which its bytes are let go.
template <class T>
awaitable<T> parse(Kernels& kernels, thread_pool& pool, Request& request,
                   T (*from_json)(std::string)) {
  const std::size_t size = request.body.size();
  thread_pool& threads = size > large_body_bytes ? kernels.upload_threads() : pool;
  return offload_if_heavy(threads, size, [&request, from_json] {
    std::string body = std::move(request.body);
    if (!request.head.is_binary()) return from_json(std::move(body));
    return decode_in_full<T>(body, "the request").value();
  });
}

template <class Wanted>
boost::json::object to_json(const std::variant<Wanted, protocol::Need>& reply) {
  if (const Wanted* wanted = std::get_if<Wanted>(&reply)) return http::to_json(*wanted);
  throw Failure{{ErrorCode::header_withheld,
                 "the service needs further files, which only the binary encoding can ask for"}};
}
using http::to_json;

template <class T>
Response respond(const Request& request, const T& value) {
  if (!request.head.wants_binary()) return {.body = json_body(to_json(value))};
  return {.media_type = protocol::media_type, .body = encode(value)};
}

template <class T>
Response respond(const Request& request, const Result<T>& result) {
  return result ? respond(request, *result) : problem(request.head, result.error());
}

Response answer(const Request& request, Result<Served> served) {
  if (!served) return problem(request.head, served.error());
  auto* found = std::get_if<protocol::Answer>(&served->reply);
  const bool ran_job = found && !found->cached;
  Response response = found && served->products && request.head.wants_binary()
                          ? binary_answer(std::move(*found), served->products)
                          : respond(request, served->reply);
  response.ran_job = ran_job;
  return response;
}

awaitable<Response> post_compile(Kernels& kernels, thread_pool& pool, Request& request) {
  auto job = co_await parse(kernels, pool, request, compile_from_json);
  auto served = co_await kernels.compile(request.caller.tenant, std::move(job),
                                         request.head.toolkit_places, request.traffic.bodies);
  co_return answer(request, std::move(served));
}

awaitable<Response> post_link(Kernels& kernels, thread_pool& pool, Request& request) {
  auto job = co_await parse(kernels, pool, request, link_from_json);
  auto served = co_await kernels.link(request.caller.tenant, std::move(job),
                                      request.head.toolkit_places, request.traffic.bodies);
  co_return answer(request, std::move(served));
}

awaitable<Response> post_explain(Kernels& kernels, thread_pool& pool, Request& request) {
  auto job = co_await parse(kernels, pool, request, compile_from_json);
  co_return respond(request, co_await kernels.explain(request.caller.tenant, std::move(job),
                                                      request.head.toolkit_places));
}

awaitable<Response> get_artifact(Kernels& kernels, Request& request) {
  const Handle handle = parse_handle(request.parameter).value();
  const auto found =
      co_await kernels.product(request.caller.tenant, handle, request.traffic.bodies);
  if (!found) co_return problem(request.head, found.error());
  if (request.head.wants_binary()) co_return binary_product(*found);
  co_return Response{.media_type = "application/octet-stream",
                     .shared_body{*found, &(*found)->front().bytes}};
}

awaitable<Response> get_record(Kernels& kernels, Request& request) {
  const Handle handle = parse_handle(request.parameter).value();
  co_return respond(request, co_await kernels.record(request.caller.tenant, handle));
}

/// The caller's own come first.
awaitable<Response> get_toolkits(Kernels& kernels, thread_pool& pool, Request& request) {
  return offload(pool, [&] {
    auto listed = kernels.toolkits_for(request.head.toolkit_places);
    if (!listed) return problem(request.head, listed.error());
    for (const protocol::ToolkitInfo& other : kernels.toolkits()) {
      if (std::ranges::count(*listed, other.fingerprint, &protocol::ToolkitInfo::fingerprint) ==
          0) {
        listed->push_back(other);
      }
    }
    return respond(request, *listed);
  });
}

awaitable<Response> post_toolkit(Kernels& kernels, thread_pool& pool, Audience audience,
                                 Request& request) {
  if (audience != Audience::one_user) {
    throw Failure{{ErrorCode::forbidden, "only a private service takes a toolkit from a caller"}};
  }
  auto path = co_await parse(kernels, pool, request, toolkit_path_from_json);
  co_return respond(request, co_await kernels.adopt_toolkit(std::move(path)));
}

}  // namespace

Routes kernel_routes(Kernels& kernels, thread_pool& pool, Audience audience) {
  using std::bind_front;
  const auto k = std::ref(kernels);
  const auto p = std::ref(pool);
  return {
      {"POST", "/v1/compile", Role::compile, bind_front(post_compile, k, p)},
      {"GET", "/v1/artifacts/{handle}", Role::read, bind_front(get_artifact, k)},
      {"POST", "/v1/link", Role::compile, bind_front(post_link, k, p)},
      {"POST", "/v1/explain", Role::compile, bind_front(post_explain, k, p)},
      {"GET", "/v1/records/{handle}", Role::read, bind_front(get_record, k)},
      {"GET", "/v1/toolkits", Role::read, bind_front(get_toolkits, k, p)},
      {"POST", "/v1/toolkits", Role::admin, bind_front(post_toolkit, k, p, audience)},
  };
}

}  // namespace kiln::http
