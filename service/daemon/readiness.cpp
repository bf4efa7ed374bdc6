#include "service/daemon/readiness.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

/// The protocol of sd_notify(3): one datagram, which is not worth linking libsystemd for.
void notify_systemd(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view name = variable ? variable : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.empty() || name.size() >= sizeof address.sun_path) return;
  name.copy(address.sun_path, name.size());
  if (name.starts_with('@')) address.sun_path[0] = '\0';
  const Descriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ::sendto(socket.get(), state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

}  // namespace

void detach() {
  // systemd's socket is meant for the client that happened to start this service.
  ::unsetenv("NOTIFY_SOCKET");
  const pid_t child = ::fork();
  if (child < 0) throw_system_error("fork");
  if (child > 0) ::_exit(0);
}

void announce_ready(const std::vector<std::string>& addresses) {
  write_all(STDOUT_FILENO, join(addresses, "\n") + '\n');
  notify_systemd("READY=1");
}

}  // namespace kiln
