// GET /v1/stats and GET /metrics.

#include <unistd.h>

#include "cache/shared/shared_tier.hpp"
#include "service/api/json_replies.hpp"
#include "service/api/operator_routes.hpp"
#include "service/metrics/prometheus_text.hpp"

namespace kiln::api {
namespace {

namespace json = boost::json;

constexpr auto label = PrometheusText::label;

/// A number that is in both /v1/stats and /metrics. A metric that ends in _total is a counter.
struct Figure {
  std::string_view stat;
  std::string metric;
  std::uint64_t value;
  std::string_view help;
};

/// Such as kiln_hits_total{tier="disk"}, which /v1/stats has as "hits" and "hits_by_tier".
struct LabelledCounter {
  std::string_view name;
  std::string_view label;
  std::span<const char* const> label_values;
  std::span<const Counter> counters;  ///< One for each of `label_values`.
  std::string_view help;
};

std::vector<LabelledCounter> labelled_counters(const Activity::Counts& counts) {
  return {
      {"hits", "tier", tier_names, counts.hits, "Requests answered without a job of their own."},
      {"misses", "reason", miss_reason_names, counts.misses, "Requests that needed a job."}};
}

/// Is in each row of "tenants" in /v1/stats, and in /metrics as kiln_tenant_NAME_total.
struct TenantCounter {
  std::string_view name;
  Counter Activity::TenantCounts::* counter;
  std::string_view help;
};

constexpr auto tenant_counters = std::to_array<TenantCounter>({
    {"hits", &Activity::TenantCounts::hits, "A tenant's hits."},
    {"misses", &Activity::TenantCounts::misses, "A tenant's misses."},
    {"jobs", &Activity::TenantCounts::jobs, "A tenant's jobs of all kinds, guesses included."},
    {"job_failures", &Activity::TenantCounts::failed_jobs, "Those that ended in an error."},
});

/// The caller's own tenant, and for an admin all others. Nobody else may learn even their names.
Activity::CountsByTenant tenants_shown_to(const Caller& caller, const Activity& activity) {
  static const Activity::TenantCounts zeros;
  Activity::CountsByTenant tenants = activity.counts_by_tenant();
  tenants.try_emplace(caller.tenant, &zeros);
  if (caller.role == Role::admin) return tenants;
  return {{caller.tenant, tenants.at(caller.tenant)}};
}

double seconds_in(const Counter& milliseconds) {
  return static_cast<double>(milliseconds.value()) / 1000;
}

std::vector<Figure> service_figures(const NodeParts& node) {
  std::vector<Figure> figures;
  for (std::size_t i = 0; const auto& [name, help] : event_counters) {
    const Counter& counter = node.activity.counts().events.at(i++);
    figures.push_back({name, fmt::format("{}_total", name), counter.value(), help});
  }
  const Load load = node.backend.scheduler.load();
  figures.insert(
      figures.end(),
      {{"running", "jobs_running", load.running, "Jobs that run now."},
       {"queued", "jobs_queued", load.queued, "Jobs that wait for a worker."},
       {"workers", "workers", node.workers.count, "Jobs that can run at once."},
       {"queue_capacity", "queue_capacity", node.workers.queue_length,
        "Jobs that one tenant may have waiting."},
       {"connections", "connections", node.server.connections.value(), "Open connections."},
       {"requests", "requests_in_flight", node.server.requests.value(),
        "Requests not yet answered."}});
  return figures;
}

std::vector<Figure> store_figures(const StoreStats& store) {
  return {{"bytes", "store_bytes", store.bytes, "Live bytes in the store."},
          {"capacity_bytes", "store_capacity_bytes", store.capacity_bytes, "The --cache-size."},
          {"pinned_bytes", "store_pinned_bytes", store.pinned_bytes,
           "Live bytes that are not evicted."},
          {"disk_bytes", "store_disk_bytes", store.disk_bytes, "The store's files."},
          {"results", "store_results", store.results, "Keys that have results."},
          {"evictions", "evictions_total", store.evictions, "Entries dropped to make room."}};
}

void add(json::object& stats, const std::vector<Figure>& figures) {
  for (const Figure& figure : figures) stats[figure.stat] = figure.value;
}

void add(PrometheusText& out, const std::vector<Figure>& figures) {
  for (const auto& [stat, metric, value, help] : figures) {
    out.metric(metric.ends_with("_total") ? "counter" : "gauge", metric, help).sample(value);
  }
}

void add(json::object& stats, const LabelledCounter& counter) {
  stats[counter.name] = sum(counter.counters);
  json::object& parts =
      stats[fmt::format("{}_by_{}", counter.name, counter.label)].emplace_object();
  for (std::size_t i = 0; i < counter.counters.size(); ++i) {
    parts[counter.label_values[i]] = counter.counters[i].value();
  }
}

void add(PrometheusText& out, const LabelledCounter& counter) {
  out.metric("counter", fmt::format("{}_total", counter.name), counter.help);
  for (std::size_t i = 0; i < counter.counters.size(); ++i) {
    out.sample(counter.counters[i].value(), label(counter.label, counter.label_values[i]));
  }
}

void add(json::object& stats, const Activity::CountsByTenant& tenants) {
  json::array& rows = stats["tenants"].emplace_array();
  for (const auto& [tenant, counts] : tenants) {
    json::object row;
    row["name"] = tenant.name;
    for (const auto& [name, counter, help] : tenant_counters)
      row[name] = (counts->*counter).value();
    row["saved_seconds"] = seconds_in(counts->saved_milliseconds);
    rows.push_back(std::move(row));
  }
}

void add(PrometheusText& out, const Activity::CountsByTenant& tenants) {
  for (const auto& [name, counter, help] : tenant_counters) {
    out.metric("counter", fmt::format("tenant_{}_total", name), help);
    for (const auto& [tenant, counts] : tenants) {
      out.sample((counts->*counter).value(), label("tenant", tenant.name));
    }
  }
  out.metric("counter", "tenant_saved_seconds_total", "The time that a tenant's hits have saved.");
  for (const auto& [tenant, counts] : tenants) {
    out.sample_seconds(counts->saved_milliseconds.value() * 1000, label("tenant", tenant.name));
  }
}

}  // namespace

Response get_stats(const NodeParts& node, const Request& request) {
  const Activity::Counts& counts = node.activity.counts();
  json::object stats;
  for (const JobKind& kind : job_kinds) {
    stats[kind.plural] = counts.job_times.at(kind.index()).count();
  }
  for (const LabelledCounter& counter : labelled_counters(counts)) add(stats, counter);
  add(stats, service_figures(node));
  const StoreStats store = node.store.stats();
  json::object& of_store = stats["store"].emplace_object();
  add(of_store, store_figures(store));
  of_store["writable"] = store.writable;
  stats["saved_seconds"] = seconds_in(counts.saved_milliseconds);
  add(stats, tenants_shown_to(request.caller, node.activity));
  stats["shared"] = "none";
  if (node.shared) stats["shared"] = node.shared->is_sharing() ? "available" : "unavailable";
  stats["version"] = kiln_version();
  stats["pid"] = ::getpid();
  stats["uptime_seconds"] = (Activity::Clock::now() - node.started) / std::chrono::seconds{1};
  stats["private"] = node.is_private;
  return {.body = json_body(stats)};
}

Response get_metrics(const NodeParts& node, const Request& request) {
  PrometheusText out;
  out.metric("gauge", "build_info", "The release.").sample(1, label("version", kiln_version()));
  out.metric("gauge", "start_time_seconds", "When the service started, in Unix time.")
      .sample(Activity::Clock::to_time_t(node.started));
  const Activity::Counts& counts = node.activity.counts();
  for (const LabelledCounter& counter : labelled_counters(counts)) add(out, counter);
  add(out, tenants_shown_to(request.caller, node.activity));
  add(out, service_figures(node));
  const StoreStats store = node.store.stats();
  add(out, store_figures(store));
  out.metric("gauge", "store_writable", "0 while the disk refuses writes.").sample(store.writable);
  if (node.shared) {
    out.metric("gauge", "shared_available",
               "1 while every new result can be shared through Valkey.")
        .sample(node.shared->is_sharing());
  }

  out.metric("counter", "saved_seconds_total", "The time that the jobs behind the hits once took.")
      .sample_seconds(counts.saved_milliseconds.value() * 1000);
  out.metric("counter", "audit_seconds_total", "How long audits ran.")
      .sample_seconds(counts.audit_microseconds.value());
  out.metric("histogram", "queue_wait_seconds", "How long jobs waited for a worker.")
      .samples(counts.queue_times);
  out.metric("histogram", "job_duration_seconds", "How long jobs ran.");
  for (const JobKind& kind : job_kinds) {
    out.samples(counts.job_times.at(kind.index()), label("kind", kind.name));
  }
  out.metric("counter", "job_failures_total",
             "Jobs that ended in an error, the caller's included.");
  for (const JobKind& kind : job_kinds) {
    out.sample(counts.failed_jobs.at(kind.index()).value(), label("kind", kind.name));
  }

  const BodyMemory& memory = node.server.body_memory;
  out.metric("gauge", "body_bytes", "What counts against --body-memory.").sample(memory.bytes());
  out.metric("gauge", "replies_waiting", "Replies that wait for room in --body-memory.")
      .sample(memory.replies_waiting());
  out.metric("histogram", "request_duration_seconds", "From a request's head to its answer.");
  for (const auto& [path, times] : node.server.latencies) out.samples(times, label("route", path));
  out.metric("counter", "request_errors_total", "Requests that were answered with an error.");
  for (std::size_t code = 0; code < node.server.errors.size(); ++code) {
    const std::string_view name = name_of(static_cast<ErrorCode>(code));
    if (name != "unknown") out.sample(node.server.errors[code].value(), label("code", name));
  }
  return {.media_type = "text/plain; version=0.0.4; charset=utf-8", .body = out.take()};
}

}  // namespace kiln::api
