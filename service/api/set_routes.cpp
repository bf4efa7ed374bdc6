#include "cache/sets/working_sets.hpp"
#include "core/base/codec.hpp"
#include "service/api/json_replies.hpp"
#include "service/api/routes.hpp"

namespace kiln::api {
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

Response get_results(WorkingSets& sets, Backend& backend, const Request& request,
                     const WorkingSets::HasRoom& has_room) {
  backend.replayer.note_program_start(request.caller.tenant, set_name(request));
  // A caller without a toolkit of its own may still name the builds of those that are loaded.
  const auto own = backend.offer.load(request.toolkit_places);
  const auto results = sets.prefetch(request.caller.tenant, set_name(request),
                                     own ? std::span{**own} : WorkingSets::Toolkits{},
                                     *backend.toolkits.list(), has_room);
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

Response post_import(WorkingSets& sets, Backend& backend, const Request& request) {
  // Loads the caller's toolkits, so that the import knows of them.
  std::ignore = backend.offer.load(request.toolkit_places);
  const SetImport imported =
      sets.import_set(request.caller.tenant, request.body, *backend.toolkits.list()).value();
  json::object object = to_json(imported.set);
  object["imported"] = imported.results;
  object["without_toolkit"] = imported.without_toolkit;
  object["of_other_release"] = imported.of_other_release;
  return {.body = json_body(object)};
}

using BuildLarge = std::function<Response(const Request&, const WorkingSets::HasRoom&)>;

/// For a reply whose size shows only while it is built. If `--body-memory` runs out meanwhile, the
/// reply is dropped, and built again once there is room.
boost::asio::awaitable<Response> build_within_memory(boost::asio::thread_pool& pool,
                                                     const BuildLarge& build, Request& request) {
  constexpr std::size_t copies = 3;  // The results, and their encoding while it is reallocated.
  const std::string& account = request.caller.tenant.name;
  BodyMemory::Hold room{request.server.body_memory, account, BodyMemory::Direction::reply};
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
    request.server.share_body(account, response);
    return response;
  };
  while (true) {
    if (auto response = co_await offload(pool, attempt)) co_return *std::move(response);
    co_await room.wait_for(reserved);
  }
}

}  // namespace

Routes set_routes(Backend& backend, WorkingSets& sets, boost::asio::thread_pool& pool) {
  using std::bind_front;
  const auto s = std::ref(sets);
  const auto b = std::ref(backend);
  const auto large = [&](BuildLarge build) {
    return bind_front(build_within_memory, std::ref(pool), std::move(build));
  };
  // Only an admin may pin, which takes room from every tenant, or import, which writes results
  // that no job here made.
  return {
      {"GET", "/v1/sets", Role::read, run_on(pool, bind_front(get_sets, s))},
      {"GET", "/v1/sets/{name}/results", Role::compile, large(bind_front(get_results, s, b))},
      {"GET", "/v1/sets/{name}/export", Role::compile, large(bind_front(get_export, s))},
      {"POST", "/v1/sets/{name}/pin", Role::admin, run_on(pool, bind_front(post_pin, s))},
      {"POST", "/v1/sets/{name}/unpin", Role::admin, run_on(pool, bind_front(post_unpin, s))},
      {"POST", "/v1/sets", Role::admin,
       run_on(backend.writer.threads(), bind_front(post_import, s, b))},
  };
}

}  // namespace kiln::api
