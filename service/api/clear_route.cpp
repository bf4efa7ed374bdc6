#include "service/api/clear_route.hpp"

#include <spdlog/spdlog.h>

#include "service/api/json_fields.hpp"
#include "service/api/json_replies.hpp"
#include "service/resolve/offload.hpp"

namespace kiln::http {
namespace {

Response post_clear(Store& store, RetirementSync* fleet, const Request& request) {
  // Whoever names a tenant or a key here must not have everything cleared instead.
  if (!request.body.empty()) {
    const auto document = parse_json(request.body);
    const JsonFields none{document, "the request", {}};
  }
  const Tenant& tenant = request.caller.tenant;
  const auto saved = store.retirements().retire_all(tenant);
  spdlog::info("the results of the tenant {} are cleared", quote(tenant.name));
  const auto nodes = fleet ? fleet->wait_for_fleet() : 1;
  store.drop_retired(tenant);

  if (!saved) {
    return problem(request.head, {.message = fmt::format(
                                      "the results are cleared only until the service restarts: {}",
                                      saved.error().message)});
  }
  if (!nodes) {
    return problem(
        request.head,
        {ErrorCode::unreachable,
         fmt::format("this node is cleared, but {}; each node follows as soon as it hears of it",
                     nodes.error().message)});
  }
  return {.body = json_body({{"tenant", tenant.name}, {"nodes", *nodes}})};
}

}  // namespace

Route clear_route(Store& store, RetirementSync* fleet, boost::asio::thread_pool& pool) {
  return {"POST", "/v1/clear", Role::admin, [&store, fleet, &pool](Request& request) {
            return offload(pool, [&, fleet] { return post_clear(store, fleet, request); });
          }};
}

}  // namespace kiln::http
