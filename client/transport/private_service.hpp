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
      : home_{std::move(home)}, release_socket_{std::move(socket)} {}

  /// Connects to whichever service is running. Throws `TransportError`.
  std::unique_ptr<Stream> connect(Deadline deadline) const;
  /// Starts a service if none runs, or replaces one that is older or more restricted than this
  /// process. One caller does so while the others wait. Throws `Failure` if the start fails, and
  /// `TransportError`.
  std::unique_ptr<Stream> connect_or_start(Deadline deadline) const;

  /// Where the service was last found.
  ServerAddress address() const;
  /// The process at this release's socket. 0 if there is none, or it is in another container.
  pid_t process() const;
  /// Kills that process, unless another has taken its place, and waits a moment for its end.
  void kill(pid_t frozen) const;

 private:
  /// At most one of the two is set.
  struct Found {
    std::unique_ptr<Stream> suitable;
    std::string to_replace;  ///< The socket of a service that should be stopped first.
  };

  Found find(Deadline deadline) const;

  Home home_;
  std::string release_socket_;
  mutable std::atomic<bool> is_at_home_socket_ = false;
};

}  // namespace kiln
