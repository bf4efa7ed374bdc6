#pragma once

#include <thread>

#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// Pings each toolkit's fork server once a second, and replaces one that is dead or silent. That
/// cannot be left to the next job, since a load balancer sends none to a node that is not ready.
class ForkServerMonitor {
 public:
  /// `toolkits` must outlive this.
  explicit ForkServerMonitor(Toolkits& toolkits);

  /// Fails while some toolkit cannot start a job, or is being loaded. Never blocks.
  Result<void> health() const;

 private:
  void run(const std::stop_token& stop);
  Result<void> check(const Fingerprint& toolkit);

  Toolkits& toolkits_;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace kiln
