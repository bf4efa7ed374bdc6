#include "service/api/operator_routes.hpp"

#include <unistd.h>

#include "cache/shared/shared_tier.hpp"
#include "service/api/json_replies.hpp"
#include "service/api/metrics.hpp"
#include "service/api/status_page.hpp"
#include "service/resolve/offload.hpp"

namespace kiln::http {
namespace {

const char* shared_state(const Node& node) {
  if (!node.shared) return "none";
  return node.shared->is_sharing() ? "available" : "unavailable";
}

namespace json = boost::json;
using boost::asio::awaitable;
using boost::asio::thread_pool;
using std::chrono::duration_cast;
using std::chrono::milliseconds;

std::int64_t unix_milliseconds(Activity::Clock::time_point time) {
  return duration_cast<milliseconds>(time.time_since_epoch()).count();
}

template <class Counters, class Names>
json::object by_name(const Counters& counters, const Names& names) {
  json::object object;
  for (std::size_t i = 0; i < names.size(); ++i) object[names[i]] = counters[i].value();
  return object;
}

Response get_stats(const Node& node, const Request&) {
  const Activity::Counts& counts = node.activity.counts();
  const Activity::Totals totals = node.activity.totals();
  const StoreStats store = node.store.stats();
  const Load load = node.kernels.load();
  const auto jobs = [&](const JobKind& kind) { return counts.job_times.at(kind.index()).count(); };
  return {.body = json_body(json::object{
              {"compiles", jobs(job_kinds[0])},
              {"links", jobs(job_kinds[1])},
              {"hits", totals.hits},
              {"misses", totals.misses},
              {"saved_seconds", static_cast<double>(totals.saved_milliseconds) / 1000},
              {"hits_by_tier", by_name(counts.hits, tier_names)},
              {"misses_by_reason", by_name(counts.misses, miss_reason_names)},
              {"running", load.running},
              {"queued", load.queued},
              {"workers", node.workers.count},
              {"queue_capacity", node.workers.queue_length},
              {"worker_deaths", counts.worker_deaths.value()},
              {"pch_made", counts.pch_made.value()},
              {"pch_declined", counts.pch_declined.value()},
              {"pch_used", counts.pch_used.value()},
              {"audits", counts.audits.value()},
              {"audit_differences", counts.audit_differences.value()},
              {"connections", node.traffic.connections.value()},
              {"requests", node.traffic.requests.value()},
              {"store", json::object{{"bytes", store.bytes},
                                     {"capacity_bytes", store.capacity_bytes},
                                     {"pinned_bytes", store.pinned_bytes},
                                     {"disk_bytes", store.disk_bytes},
                                     {"results", store.results},
                                     {"evictions", store.evictions},
                                     {"writable", store.writable}}},
              {"shared", shared_state(node)},
              {"version", kiln_version()},
              {"pid", ::getpid()},
              {"uptime_seconds", (totals.time - node.started) / std::chrono::seconds{1}},
              {"private", node.audience == Audience::one_user}})};
}

Response get_activity(const Node& node, const Request& request) {
  json::array history;
  for (const Activity::Totals& totals : node.activity.history()) {
    history.push_back(json::object{{"time", unix_milliseconds(totals.time)},
                                   {"hits", totals.hits},
                                   {"misses", totals.misses},
                                   {"saved_milliseconds", totals.saved_milliseconds}});
  }
  // A log quotes source, and a link's label can be a handle, whose artifact may hold source.
  const bool sees_source = request.caller.role >= Role::compile;
  json::array jobs;
  for (const auto& [finished, job] : node.activity.recent_jobs(request.caller.tenant)) {
    jobs.push_back(json::object{
        {"time", unix_milliseconds(finished)},
        {"kind", job.kind->name},
        {"label", json_text(sees_source || !job.kind->label_has_handles ? job.label : "")},
        {"queued_milliseconds", duration_cast<milliseconds>(job.queued).count()},
        {"ran_milliseconds", duration_cast<milliseconds>(job.ran).count()},
        {"error", job.error ? json::value(name_of(*job.error)) : json::value(nullptr)},
        {"log", json_text(sees_source ? job.log : "")}});
  }
  return {.body = json_body(json::object{{"tenant", request.caller.tenant.name},
                                         {"history", std::move(history)},
                                         {"jobs", std::move(jobs)}})};
}

Response get_metrics(const Node& node, const Request&) {
  return {.media_type = "text/plain; version=0.0.4; charset=utf-8", .body = render_metrics(node)};
}

Response status_is(std::string_view status) {
  return {.body = json_body(json::object{{"status", status}})};
}

Response get_readiness(const Node& node, const Request& request) {
  if (node.traffic.stopping) {
    return problem(request.head, {ErrorCode::busy, "the service is stopping"});
  }
  if (const auto health = node.kernels.health(); !health)
    return problem(request.head, health.error());
  return status_is("ready");
}

/// Reports may wait for the store, and are rare enough to be made on another thread.
awaitable<Response> report(Response (*make)(const Node&, const Request&), const Node& node,
                           thread_pool& pool, Request& request) {
  return offload(pool, [make, &node, &request] { return make(node, request); });
}

}  // namespace

Routes operator_routes(const Node& node, thread_pool& pool, std::function<void()> stop) {
  const auto reporting = [&](auto make) {
    return std::bind_front(report, make, std::cref(node), std::ref(pool));
  };
  const auto post_stop = [stop = std::move(stop)](const Request&) {
    stop();
    return status_is("stopping");
  };
  return {
      {"GET", "/healthz", Role::anyone, at_once([](const Request&) { return status_is("alive"); })},
      {"GET", "/readyz", Role::anyone, at_once(std::bind_front(get_readiness, std::cref(node)))},
      {"GET", "/", Role::anyone, at_once([](const Request&) { return status_page(); })},
      {"GET", "/metrics", Role::read, reporting(get_metrics)},
      {"GET", "/v1/stats", Role::read, reporting(get_stats)},
      {"GET", "/v1/activity", Role::read, reporting(get_activity)},
      {"POST", "/v1/stop", Role::admin, at_once(post_stop)},
  };
}

}  // namespace kiln::http
