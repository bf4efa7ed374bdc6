#include "service/api/binary_replies.hpp"
#include "service/api/respond.hpp"
#include "service/api/routes.hpp"
#include "service/kinds/command/publication.hpp"

namespace kiln::api {
namespace {

using boost::asio::awaitable;
using boost::asio::thread_pool;

/// Calls `read` with the body, which that frees, and its encoding.
template <class Read>
auto read_body(Backend& backend, thread_pool& pool, Request& request, Read read) {
  const std::size_t size = request.body.size();
  thread_pool& threads = size > large_body_bytes ? backend.writer.threads() : pool;
  return offload_unless_small(threads, size, [read, &request] {
    return read(std::move(request.body), request.is_binary() ? Encoding::binary : Encoding::json);
  });
}

auto read_job(const JobKind& kind, Backend& backend, thread_pool& pool, Request& request) {
  return read_body(backend, pool, request, std::bind_front(kind.read_request, std::cref(kind)));
}

Requester requester_of(const Request& request) {
  return {request.caller.tenant,      request.toolkit_places,
          request.server.body_memory, request.caller.role >= Role::publish,
          request.caller.token_name,  request.head.peer,
          request.user_agent};
}

awaitable<Response> post_job(const JobKind& kind, Backend& backend, thread_pool& pool,
                             Request& request) {
  const auto job = co_await read_job(kind, backend, pool, request);
  const Requester requester = requester_of(request);
  auto resolution = co_await backend.resolver.resolve(requester, *job);
  if (!resolution) co_return problem(request, resolution.error());

  auto* answer = std::get_if<protocol::Answer>(&resolution->reply);
  const bool ran_job = answer && !answer->cached;
  Response response = answer && resolution->products && request.wants_binary()
                          ? binary_answer(std::move(*answer), resolution->products)
                          : respond(request, resolution->reply);
  response.is_notable = ran_job;
  co_return response;
}

awaitable<Response> post_explain(const JobKind& kind, Backend& backend, thread_pool& pool,
                                 Request& request) {
  const auto job = co_await read_job(kind, backend, pool, request);
  const Requester requester = requester_of(request);
  co_return respond(request, co_await backend.resolver.explain(requester, *job));
}

awaitable<Response> post_publication(Backend& backend, thread_pool& pool, Request& request) {
  Publication sent = co_await read_body(backend, pool, request, read_publication);
  const Requester requester = requester_of(request);
  const auto stored =
      co_await backend.resolver.publish(requester, *sent.request, std::move(sent.output));
  co_return stored ? Response{.media_type = protocol::media_type, .is_notable = true}
                   : problem(request, stored.error());
}

awaitable<Response> get_artifact(HandleReader& handles, Request& request) {
  const Handle handle = parse_handle(request.parameter).value();
  const auto found =
      co_await handles.product(request.caller.tenant, handle, request.server.body_memory);
  if (!found) co_return problem(request, found.error());
  if (request.wants_binary()) co_return binary_product(*found);
  co_return Response{.media_type = "application/octet-stream",
                     .shared_body{*found, &(*found)->front().bytes}};
}

awaitable<Response> get_record(HandleReader& handles, Request& request) {
  const Handle handle = parse_handle(request.parameter).value();
  co_return respond(request, co_await handles.record(request.caller.tenant, handle));
}

}  // namespace

Routes job_routes(Backend& backend, thread_pool& pool) {
  using std::bind_front;
  using std::ref;
  Routes routes;
  const auto add_kind = [&](const JobKind& kind) {
    routes.push_back({"POST", fmt::format("/v1/{}", kind.name), Role::compile,
                      bind_front(post_job, std::cref(kind), ref(backend), ref(pool))});
  };
  std::ranges::for_each(job_kinds, add_kind);
  add_kind(command_kind);
  const auto explain = [&](const JobKind& kind) {
    return bind_front(post_explain, std::cref(kind), ref(backend), ref(pool));
  };
  routes.insert(
      routes.end(),
      {{"GET", "/v1/artifacts/{handle}", Role::read,
        bind_front(get_artifact, ref(backend.handles))},
       {"GET", "/v1/records/{handle}", Role::read, bind_front(get_record, ref(backend.handles))},
       {"POST", "/v1/explain", Role::compile, explain(job_kind("compile"))},
       {"POST", "/v1/explain/step", Role::compile, explain(job_kind("step"))},
       {"POST", "/v1/explain/command", Role::compile, explain(command_kind)},
       {"POST", "/v1/publish", Role::publish,
        bind_front(post_publication, ref(backend), ref(pool))}});
  return routes;
}

}  // namespace kiln::api
