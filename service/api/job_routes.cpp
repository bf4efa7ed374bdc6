#include "service/api/binary_replies.hpp"
#include "service/api/respond.hpp"
#include "service/api/routes.hpp"

namespace kiln::api {
namespace {

using boost::asio::awaitable;
using boost::asio::thread_pool;

/// Frees the body once it is read.
awaitable<std::unique_ptr<JobRequest>> read_job(const JobKind& kind, Backend& backend,
                                                thread_pool& pool, Request& request) {
  const std::size_t size = request.body.size();
  thread_pool& threads = size > large_body_bytes ? backend.writer.threads() : pool;
  return offload_unless_small(threads, size, [&kind, &request] {
    return kind.read_request(kind, std::move(request.body),
                             request.is_binary() ? Encoding::binary : Encoding::json);
  });
}

Requester requester_of(const Request& request) {
  return {request.caller.tenant, request.toolkit_places, request.server.body_memory};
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
  for (const JobKind& kind : job_kinds) {
    routes.push_back({"POST", fmt::format("/v1/{}", kind.name), Role::compile,
                      bind_front(post_job, std::cref(kind), ref(backend), ref(pool))});
  }
  const auto explain = [&](const JobKind& kind) {
    return bind_front(post_explain, std::cref(kind), ref(backend), ref(pool));
  };
  routes.insert(
      routes.end(),
      {{"GET", "/v1/artifacts/{handle}", Role::read,
        bind_front(get_artifact, ref(backend.handles))},
       {"GET", "/v1/records/{handle}", Role::read, bind_front(get_record, ref(backend.handles))},
       {"POST", "/v1/explain", Role::compile, explain(job_kind("compile"))},
       {"POST", "/v1/explain/step", Role::compile, explain(job_kind("step"))}});
  return routes;
}

}  // namespace kiln::api
