#include "service/api/metrics.hpp"

#include <charconv>

#include "cache/shared/shared_tier.hpp"
#include "core/base/text.hpp"

namespace kiln::http {
namespace {

std::string seconds(std::uint64_t microseconds) {
  std::array<char, 32> text{};
  const double value = static_cast<double>(microseconds) / 1e6;
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
}

/// No label's value comes from a caller, so none needs escaping.
std::string label(std::string_view name, std::string_view value) {
  return fmt::format(R"({}="{}")", name, value);
}

class Exposition {
 public:
  /// Starts the metric to which the next samples belong.
  Exposition& family(std::string_view type, std::string_view name, std::string_view help) {
    name_ = fmt::format("kiln_{}", name);
    text_ += fmt::format("# HELP {} {}\n# TYPE {} {}\n", name_, help, name_, type);
    return *this;
  }
  Exposition& counter(std::string_view name, std::string_view help) {
    return family("counter", name, help);
  }
  Exposition& gauge(std::string_view name, std::string_view help) {
    return family("gauge", name, help);
  }

  template <class Value>
  void sample(const Value& value, const std::string& labels = {}, std::string_view suffix = {}) {
    text_ +=
        fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : '{' + labels + '}', value);
  }

  template <class Counters, class Names>
  void samples(std::string_view label_name, const Counters& counters, const Names& names) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      sample(counters[i].value(), label(label_name, names[i]));
    }
  }

  void buckets(const Histogram& histogram, const std::string& labels = {}) {
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < histogram.buckets.size(); ++i) {
      count += histogram.buckets[i].value();
      const auto bound = i < Histogram::bounds.size() ? seconds(Histogram::bounds[i]) : "+Inf";
      sample(count, fmt::format("{}{}{}", labels, labels.empty() ? "" : ",", label("le", bound)),
             "_bucket");
    }
    sample(seconds(histogram.microseconds.value()), labels, "_sum");
    sample(count, labels, "_count");
  }

  std::string take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

void add_cache(Exposition& out, const Activity::Counts& counts, const StoreStats& store) {
  out.counter("hits_total", "Requests answered without a job of their own.")
      .samples("tier", counts.hits, tier_names);
  out.counter("misses_total", "Requests that needed a job.")
      .samples("reason", counts.misses, miss_reason_names);
  out.counter("saved_seconds_total", "The time that the jobs behind the hits once took.")
      .sample(seconds(counts.saved_milliseconds.value() * 1000));
  out.gauge("store_bytes", "Live bytes in the store.").sample(store.bytes);
  out.gauge("store_capacity_bytes", "The --cache-size.").sample(store.capacity_bytes);
  out.gauge("store_pinned_bytes", "Live bytes that are not evicted.").sample(store.pinned_bytes);
  out.gauge("store_disk_bytes", "The store's files.").sample(store.disk_bytes);
  out.gauge("store_results", "Keys that have results.").sample(store.results);
  out.gauge("store_writable", "0 while the disk refuses writes.").sample(store.writable);
  out.counter("evictions_total", "Entries dropped to make room.").sample(store.evictions);
}

void add_jobs(Exposition& out, const Node& node) {
  const Activity::Counts& counts = node.activity.counts();
  const Load load = node.kernels.load();
  out.gauge("workers", "Jobs that can run at once.").sample(node.workers.count);
  out.gauge("jobs_running", "Jobs that run now.").sample(load.running);
  out.gauge("jobs_queued", "Jobs that wait for a worker.").sample(load.queued);
  out.gauge("queue_capacity", "Jobs that one tenant may have waiting.")
      .sample(node.workers.queue_length);
  out.family("histogram", "queue_wait_seconds", "How long jobs waited for a worker.")
      .buckets(counts.queue_times);
  out.family("histogram", "job_duration_seconds", "How long jobs ran.");
  std::array<const char*, job_kinds.size()> job_kind_names{};
  for (const JobKind& kind : job_kinds) {
    job_kind_names[kind.index()] = kind.name.data();
    out.buckets(counts.job_times[kind.index()], label("kind", kind.name));
  }
  out.counter("job_failures_total", "Jobs that ended in an error, the caller's included.")
      .samples("kind", counts.failed_jobs, job_kind_names);
  out.counter("worker_deaths_total", "Jobs and templates that ended without a reply.")
      .sample(counts.worker_deaths.value());
  out.counter("pch_made_total", "Precompiled headers made.").sample(counts.pch_made.value());
  out.counter("pch_declined_total", "Prefixes that were tried, and are compiled plainly.")
      .sample(counts.pch_declined.value());
  out.counter("pch_used_total", "Compiles that started from a precompiled header.")
      .sample(counts.pch_used.value());
  out.counter("audits_total", "Of those, the ones that were compiled again without it.")
      .sample(counts.audits.value());
  out.counter("audit_differences_total", "Audits that got another result.")
      .sample(counts.audit_differences.value());
  out.counter("audit_seconds_total", "How long audits ran.")
      .sample(seconds(counts.audit_microseconds.value()));
}

void add_traffic(Exposition& out, const Traffic& traffic) {
  out.gauge("connections", "Open connections.").sample(traffic.connections.value());
  out.gauge("requests_in_flight", "Requests not yet answered.").sample(traffic.requests.value());
  out.gauge("body_bytes", "What counts against --body-memory.").sample(traffic.bodies.bytes());
  out.gauge("replies_waiting", "Replies that wait for room in --body-memory.")
      .sample(traffic.bodies.waiting());
  out.family("histogram", "request_duration_seconds", "From a request's head to its answer.");
  for (const auto& [path, times] : traffic.latencies) out.buckets(times, label("route", path));
  out.counter("request_errors_total", "Requests that were answered with an error.");
  for (std::size_t code = 0; code < traffic.errors.size(); ++code) {
    const std::string_view name = name_of(static_cast<ErrorCode>(code));
    if (name != "unknown") out.sample(traffic.errors[code].value(), label("code", name));
  }
}

}  // namespace

std::string render_metrics(const Node& node) {
  Exposition out;
  out.gauge("build_info", "The release.").sample(1, label("version", kiln_version()));
  out.gauge("start_time_seconds", "When the service started, in Unix time.")
      .sample(Activity::Clock::to_time_t(node.started));
  add_cache(out, node.activity.counts(), node.store.stats());
  if (node.shared) {
    out.gauge("shared_available", "1 while every new result can be shared through Valkey.")
        .sample(node.shared->is_sharing());
  }
  add_jobs(out, node);
  add_traffic(out, node.traffic);
  return out.take();
}

}  // namespace kiln::http
