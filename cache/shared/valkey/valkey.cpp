#include "cache/shared/valkey/valkey.hpp"

#include <future>
#include <thread>

#include "cache/shared/valkey/discovery.hpp"
#include "cache/shared/valkey/health.hpp"
#include "cache/shared/valkey/router.hpp"
#include "core/base/digest.hpp"
#include "core/base/sleep.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto check_period = 1000ms;
constexpr auto retry_period = 200ms;
constexpr int timeouts_for_first_check = 3;
constexpr std::string_view probe_prefix = "kiln1:probe:";
constexpr unsigned probes_behind_a_proxy = 32;

Valkey::Reply strings_of(std::optional<resp::Value> reply) {
  if (!reply) return std::nullopt;
  std::vector<std::string> strings;
  if (reply->type == resp::Value::Type::text) strings.push_back(std::move(reply->text));
  for (resp::Value& item : reply->items) {
    if (item.type == resp::Value::Type::text) strings.push_back(std::move(item.text));
  }
  return strings;
}

/// The writes that show whether results can be stored, one list for each primary.
std::vector<std::vector<resp::Command>> probe_writes(const SlotMap& map) {
  const auto write = [](std::string key) {
    return resp::Command{"SET", std::move(key), "1", "EX", "60"};
  };
  std::vector<std::vector<resp::Command>> writes;
  for (std::string& key : map.key_on_each_primary(probe_prefix)) {
    writes.push_back({write(std::move(key))});
  }
  if (writes.size() != 1) return writes;
  // One address may be a proxy for several servers. Its hash may put similar keys on the same one.
  for (unsigned number = 1; number < probes_behind_a_proxy; ++number) {
    writes[0].push_back(
        write(std::string{probe_prefix} + to_hex(digest_of(std::to_string(number)))));
  }
  return writes;
}

/// Writes to every primary, at the same time so that silent ones cost one timeout together. Returns
/// the first problem for the operator, or an empty string.
std::string probe(ValkeyPool& pool, const SlotMap& map) {
  const auto policy = map.primaries().size() > 1 ? std::launch::async : std::launch::deferred;
  std::vector<std::future<std::string>> probes;
  for (auto& writes : probe_writes(map)) {
    probes.push_back(std::async(policy, [&pool, &map, writes = std::move(writes)] {
      return route(pool, map, writes, ValkeyCaller::monitor).problem;
    }));
  }
  std::string problem;
  if (const unsigned unserved = map.unserved_slots(); unserved > 0) {
    problem = fmt::format("{} of the cluster's {} slots have no primary", unserved, slot_count);
  }
  for (auto& probe : probes) {
    if (std::string found = probe.get(); problem.empty()) problem = std::move(found);
  }
  return problem;
}

/// Its monitor thread keeps the slot map and the health up to date.
class MonitoredValkey final : public Valkey {
 public:
  explicit MonitoredValkey(ValkeySettings settings)
      : settings_{std::move(settings)},
        tls_{settings_.address.tls ? std::make_unique<ValkeyTls>(settings_) : nullptr},
        pool_{settings_.address.login, settings_.address.database, tls_.get(), settings_.timeout},
        discovery_{settings_, tls_.get(), pool_},
        health_{[this](const std::string& what) { report(what); }},
        thread_{[this](const std::stop_token& stop) { run(stop); }} {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, timeouts_for_first_check * settings_.timeout,
                      [this] { return has_checked_; });
  }

  std::vector<Reply> call(const std::vector<Command>& commands) override {
    RoutedReplies routed = route(pool_, *map(), commands, ValkeyCaller::request);
    learn_from(routed);
    std::vector<Reply> replies;
    replies.reserve(commands.size());
    for (auto& reply : routed.replies) replies.push_back(strings_of(std::move(reply)));
    return replies;
  }

  bool is_sharing() const override {
    const std::scoped_lock lock{mutex_};
    return health_.is_sharing();
  }

  bool is_reachable() const override {
    const auto current = map();
    return std::ranges::any_of(current->primaries(),
                               [this](const HostPort& primary) { return !pool_.is_down(primary); });
  }

  bool reaches(std::string_view key) const override {
    const auto current = map();
    const HostPort* primary = current->primary_of(key);
    return primary && !pool_.is_down(*primary);
  }

 private:
  std::shared_ptr<const SlotMap> map() const {
    const std::scoped_lock lock{mutex_};
    return map_;
  }

  void learn_from(const RoutedReplies& routed) {
    if (routed.problem.empty() && routed.key_error.empty() && !routed.has_moved) return;
    const bool reachable = is_reachable();
    const std::scoped_lock lock{mutex_};
    if (routed.was_refused) health_.refused(Clock::now());
    if (!routed.problem.empty()) health_.failed(routed.problem, reachable);
    if (!routed.key_error.empty()) {
      health_.warn("refuses commands: " + quote(routed.key_error), Clock::now());
    }
    wants_check_ = true;
    changed_.notify_all();
  }

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        check(stop);
      } catch (const std::exception& error) {  // Such as no thread, or no memory.
        learn_from({.problem = error.what()});
      }
      sleep_unless_stopped(retry_period, stop);
      std::unique_lock lock{mutex_};
      changed_.wait_for(lock, stop, check_period - retry_period,
                        [this] { return wants_check_ || !health_.is_sharing(); });
    }
  }

  void check(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    wants_check_ = false;
    health_.check_began();
    lock.unlock();

    if (tls_) tls_->reload();
    // With no Sentinel left, the last primary is still the best guess.
    const auto found = discovery_.discover(stop);
    if (stop.stop_requested()) return;
    lock.lock();
    if (found) map_ = std::make_shared<const SlotMap>(*found);
    lock.unlock();

    std::string problem = probe(pool_, *map());
    if (!problem.empty()) {
      discovery_.try_another();
      if (!found) problem = found.error().message;
    }
    const bool reachable = is_reachable();

    lock.lock();
    if (problem.empty()) {
      health_.check_passed(Clock::now());
      if (!found) health_.warn("cannot follow a failover: " + found.error().message, Clock::now());
    } else {
      health_.failed(problem, reachable);
    }
    has_checked_ = true;
    changed_.notify_all();
  }

  void report(std::string_view what) const {
    if (!settings_.report) return;
    settings_.report(fmt::format("the shared tier at {} {}", to_string(settings_.address), what));
  }

  const ValkeySettings settings_;
  const std::unique_ptr<ValkeyTls> tls_;  // Null for plain text.
  ValkeyPool pool_;
  ValkeyDiscovery discovery_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const SlotMap> map_ = std::make_shared<const SlotMap>();
  ValkeyHealth health_;
  bool has_checked_ = false;
  bool wants_check_ = false;

  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<Valkey>> Valkey::connect(ValkeySettings settings) try {
  return std::make_unique<MonitoredValkey>(std::move(settings));
} catch (const Failure& failure) {
  return failure.error();
}

}  // namespace kiln
