#pragma once

#include "client/transport/channel.hpp"
#include "client/transport/wait_notice.hpp"

namespace kiln {

/// Watches over one request. A job may rightly take minutes, so silence alone says nothing; but a
/// service that is working answers a second, trivial request at once.
class Watchdog {
 public:
  /// How long that second request may go unanswered.
  static constexpr std::chrono::seconds limit{15};

  /// `channel` must outlive this. `connect` should not start a service.
  Watchdog(Channel& channel, Channel::Connect connect)
      : channel_{channel}, connect_{std::move(connect)} {}

  /// For when the request has been silent for a while. Tells the user what holds it up, unless that
  /// is its own job. False if the service is frozen. Returns by `deadline`.
  bool is_service_alive(Deadline deadline);

 private:
  bool answers_by(Deadline deadline);

  Channel& channel_;
  Channel::Connect connect_;
  WaitNotice notice_;
};

}  // namespace kiln
