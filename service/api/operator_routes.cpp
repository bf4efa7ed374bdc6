#include "service/api/operator_routes.hpp"

#include <spdlog/spdlog.h>

#include "service/api/json_replies.hpp"
#include "service/encoding/json_fields.hpp"

namespace kiln::api {
namespace {

namespace json = boost::json;

Response status_is(std::string_view status) {
  return {.body = json_body(json::object{{"status", status}})};
}

Response get_readiness(const NodeParts& node, const Request& request) {
  if (node.server.stopping) return problem(request, service_is_stopping());
  const auto health = node.backend.monitor.health();
  return health ? status_is("ready") : problem(request, health.error());
}

/// Retires all results of the caller's tenant.
Response post_clear(const NodeParts& node, const Request& request) {
  // Refuses any field: a caller who names a tenant or a key must not have everything cleared.
  if (!request.body.empty()) {
    const auto document = parse_json(request.body);
    const JsonFields none{document, "the request", {}};
  }
  const Tenant& tenant = request.caller.tenant;
  const auto saved = node.store.retirements().retire_all(tenant);
  spdlog::info("the results of the tenant {} are cleared", quote(tenant.name));
  const auto nodes = node.fleet ? node.fleet->wait_for_fleet() : 1;
  node.store.drop_retired(tenant);

  if (!saved) {
    return problem(request,
                   {.message = "the results are cleared only until the service restarts: " +
                               saved.error().message});
  }
  if (!nodes) {
    return problem(
        request,
        {ErrorCode::unreachable,
         fmt::format("this node is cleared, but {}; each node follows as soon as it hears of it",
                     nodes.error().message)});
  }
  return {.body = json_body({{"tenant", tenant.name}, {"nodes", *nodes}})};
}

}  // namespace

Routes operator_routes(const NodeParts& node, boost::asio::thread_pool& pool,
                       boost::asio::thread_pool& slow_pool, std::function<void()> stop) {
  // Reports may wait for the store, and are rare enough to be made on another thread.
  const auto report = [&](auto make) {
    return run_on(pool, std::bind_front(make, std::cref(node)));
  };
  const auto post_stop = [stop = std::move(stop)](const Request&) {
    stop();
    return status_is("stopping");
  };
  return {
      {"GET", "/healthz", Role::anyone,
       run_inline([](const Request&) { return status_is("alive"); })},
      {"GET", "/readyz", Role::anyone, run_inline(std::bind_front(get_readiness, std::cref(node)))},
      {"GET", "/", Role::anyone, run_inline(get_status_page)},
      {"GET", "/metrics", Role::read, report(get_metrics)},
      {"GET", "/v1/stats", Role::read, report(get_stats)},
      {"GET", "/v1/activity", Role::read, report(get_activity)},
      {"POST", "/v1/clear", Role::admin,
       run_on(slow_pool, std::bind_front(post_clear, std::cref(node)))},
      {"POST", "/v1/stop", Role::admin, run_inline(post_stop)},
  };
}

}  // namespace kiln::api
