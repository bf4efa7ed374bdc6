#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>

#include "client/transport/server_address.hpp"
#include "client/transport/wait_notice.hpp"
#include "core/system/home.hpp"

namespace kiln {

/// Finds, and starts if need be, the service of one user and one home on this machine. Each release
/// has its own, at a socket on a local disk. Safe to share between threads.
class PrivateService {
 public:
  PrivateService(Home home, std::string socket)
      : home_{std::move(home)}, own_socket_{std::move(socket)} {}

  /// Connects to whichever service is running. Throws `TransportError`.
  std::unique_ptr<Stream> connect(Deadline deadline) const;
  /// Connects to one that suits this process. Of many callers at once, one starts it and the others
  /// wait. Throws `Failure` if it cannot be started, and `TransportError`.
  std::unique_ptr<Stream> connect_or_start(Deadline deadline) const;

  /// Where it was last found.
  ServerAddress address() const;
  /// The process at this release's own socket. 0 if there is none, or it is out of sight.
  pid_t process() const;
  /// Kills that process, unless another has taken its place, and waits a moment for its end.
  void kill(pid_t frozen) const;

 private:
  /// At most one of the two is set.
  struct Found {
    std::unique_ptr<Stream> suitable;
    std::string to_replace;  ///< The socket of a service that should make way.
  };

  Found find(Deadline deadline) const;

  Home home_;
  std::string own_socket_;
  mutable std::atomic<bool> is_at_home_socket_ = false;
};

}  // namespace kiln
