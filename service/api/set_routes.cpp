#include "service/api/set_routes.hpp"

#include "cache/sets/working_sets.hpp"
#include "core/base/codec.hpp"
#include "service/api/json_replies.hpp"
#include "service/http/traffic.hpp"
#include "service/resolve/offload.hpp"

namespace kiln::http {
namespace {

namespace json = boost::json;

json::object to_json(const SetSummary& set) {
  return {{"name", set.name}, {"results", set.results}, {"pinned", set.pinned}};
}

const std::string& set_name(const Request& request) {
  check_set_name(request.parameter).value();
  return request.parameter;
}

Response get_sets(WorkingSets& sets, const Request& request) {
  json::array listed;
  for (const SetSummary& set : sets.list(request.caller.tenant)) listed.push_back(to_json(set));
  return {.body = json_body({{"sets", std::move(listed)}})};
}

Response get_results(WorkingSets& sets, Kernels& kernels, const Request& request,
                     const WorkingSets::HasRoom& has_room) {
  // A caller without a toolkit of its own may still name the builds of those that are loaded.
  const auto own = kernels.toolkits_for(request.head.toolkit_places);
  const auto results =
      sets.prefetch(request.caller.tenant, set_name(request),
                    own ? std::span{*own} : WorkingSets::Toolkits{}, kernels.toolkits(), has_room);
  return {.media_type = protocol::media_type, .body = encode(results)};
}

Response post_pin(WorkingSets& sets, const Request& request) {
  return {.body = json_body(to_json(sets.pin(request.caller.tenant, set_name(request)).value()))};
}

Response post_unpin(WorkingSets& sets, const Request& request) {
  return {.body = json_body(to_json(sets.unpin(request.caller.tenant, set_name(request)).value()))};
}

Response get_export(WorkingSets& sets, const Request& request,
                    const WorkingSets::HasRoom& has_room) {
  return {.media_type = "application/octet-stream",
          .body = sets.export_set(request.caller.tenant, set_name(request), has_room).value()};
}

Response post_import(WorkingSets& sets, Kernels& kernels, const Request& request) {
  std::ignore = kernels.toolkits_for(request.head.toolkit_places);  // So that they count as loaded.
  const SetImport imported =
      sets.import_set(request.caller.tenant, request.body, kernels.toolkits()).value();
  json::object object = to_json(imported.set);
  object["imported"] = imported.results;
  object["without_toolkit"] = imported.without_toolkit;
  object["of_other_release"] = imported.of_other_release;
  return {.body = json_body(object)};
}

Route::Handler on(boost::asio::thread_pool& pool, std::function<Response(const Request&)> respond) {
  return [&pool, respond = std::move(respond)](Request& request) {
    return offload(pool, [&respond, &request] { return respond(request); });
  };
}

using BuildLarge = std::function<Response(const Request&, const WorkingSets::HasRoom&)>;

/// For a reply whose size shows only while it is built. If the room runs out meanwhile, it is
/// dropped, and built again once there is more.
boost::asio::awaitable<Response> build_within_memory(boost::asio::thread_pool& pool,
                                                     const BuildLarge& build, Request& request) {
  constexpr std::size_t copies = 3;  // The results, and their encoding while it is reallocated.
  const Tenant& tenant = request.caller.tenant;
  Traffic& traffic = request.traffic;
  BodyMemory::Hold room{traffic.bodies, tenant, BodyMemory::Direction::reply};
  std::size_t reserved = 0;
  const auto attempt = [&]() -> std::optional<Response> {
    const std::size_t reserved_before = reserved;
    bool fits = true;
    Response response = build(request, [&](std::size_t bytes) {
      reserved = std::max(reserved, copies * bytes);
      return fits = room.try_resize(reserved);
    });
    if (!fits) {
      reserved = std::max(reserved, 2 * reserved_before);
      return std::nullopt;
    }
    traffic.shared_bodies.share(tenant, response);
    return response;
  };
  while (true) {
    if (auto response = co_await offload(pool, attempt)) co_return *std::move(response);
    co_await room.wait_for(reserved);
  }
}

}  // namespace

Routes set_routes(WorkingSets& sets, Kernels& kernels, boost::asio::thread_pool& pool) {
  using std::bind_front;
  const auto s = std::ref(sets);
  const auto k = std::ref(kernels);
  const auto large = [&](BuildLarge build) {
    return bind_front(build_within_memory, std::ref(pool), std::move(build));
  };
  // A pin takes room from every tenant, and an import writes results that no job here made.
  return {
      {"GET", "/v1/sets", Role::read, on(pool, bind_front(get_sets, s))},
      {"GET", "/v1/sets/{name}/results", Role::compile, large(bind_front(get_results, s, k))},
      {"GET", "/v1/sets/{name}/export", Role::compile, large(bind_front(get_export, s))},
      {"POST", "/v1/sets/{name}/pin", Role::admin, on(pool, bind_front(post_pin, s))},
      {"POST", "/v1/sets/{name}/unpin", Role::admin, on(pool, bind_front(post_unpin, s))},
      {"POST", "/v1/sets", Role::admin,
       on(kernels.upload_threads(), bind_front(post_import, s, k))},
  };
}

}  // namespace kiln::http
