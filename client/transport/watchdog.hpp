#pragma once

#include "client/transport/http_pool.hpp"
#include "client/transport/wait_notice.hpp"

namespace kiln {

/// Tells a slow job from a frozen service. A job may take minutes without a byte, but a service
/// that works answers a second request, for /readyz, at once.
class Watchdog {
 public:
  /// How long that second request may go unanswered.
  static constexpr std::chrono::seconds limit{15};

  /// `pool` must outlive this. `connect` should not start a service.
  Watchdog(HttpPool& pool, HttpPool::Connect connect) : pool_{pool}, connect_{std::move(connect)} {}

  /// Called while a reply is overdue. False if the service is frozen. If the service is not ready,
  /// tells the user why. Returns by `deadline`.
  bool is_service_alive(Deadline deadline);
  /// The same in one try, which tells the user nothing about a service that does not answer.
  bool answers_by(Deadline deadline);

 private:
  HttpPool& pool_;
  HttpPool::Connect connect_;
  WaitNotice notice_;
};

}  // namespace kiln
