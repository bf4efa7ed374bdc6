#include "client/transport/private_service.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "client/transport/call_limits.hpp"
#include "client/transport/http.hpp"
#include "client/transport/launch.hpp"
#include "client/transport/socket.hpp"
#include "client/transport/user_agent.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/system/restrictions.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Clock = Deadline::clock;

/// The previous service may take a minute to finish its jobs.
constexpr auto start_timeout = 2min;
constexpr auto poll_interval = 10ms;
constexpr std::string_view its_start = "the private service to start";

/// Held by the one caller that may start the service.
class StartLock {
 public:
  StartLock(const std::string& socket, Deadline deadline, WaitNotice& notice) {
    const std::string path = socket + ".start";
    file_ = Descriptor{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    while (!file_ || ::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) {
        fail_to_launch(
            fmt::format("cannot lock {}: {}; set KILN_LOCAL_DIR to a directory on a local disk",
                        quote(path), errno_text()));
      }
      if (is_in_message_handler()) {
        fail_to_launch("a message handler cannot wait for another call to start it; call later");
      }
      if (Clock::now() > deadline) {
        fail_to_launch(fmt::format(
            "another program is stuck starting it; end the one that holds {}, or set KILN_HOME",
            quote(path)));
      }
      notice.explain("waiting for another program to start the private service");
      sleep_within_call(after(poll_interval), its_start);
    }
  }
  // Closing is not enough if another thread has forked meanwhile.
  ~StartLock() { ::flock(file_.get(), LOCK_UN); }

 private:
  Descriptor file_;
};

/// The service that holds the socket's lock, as each does for life. 0 if it is in another
/// container.
std::optional<pid_t> process_at(const std::string& socket) {
  const Descriptor file{::open((socket + ".lock").c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock lock{.l_type = F_WRLCK};
  if (::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return std::max(lock.l_pid, 0);
}

std::unique_ptr<Stream> try_connect(const std::string& socket, Deadline deadline) try {
  return connect_socket({.socket_path = socket}, deadline);
} catch (const TransportError&) {
  return nullptr;
}

std::optional<HttpReply> try_request(const std::string& socket, std::string_view request) try {
  const Deadline deadline = Clock::now() + WaitNotice::silent_period;
  const std::string head =
      fmt::format("{} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", request, user_agent_field());
  return send_request(*connect_socket({.socket_path = socket}, deadline), head, "", deadline);
} catch (const TransportError&) {
  return std::nullopt;
}

/// Waits for the old service to end, since only then can a new one open the same store.
void stop_and_wait(const std::string& socket, WaitNotice& notice) {
  const auto leaving = process_at(socket);
  if (!leaving || !try_request(socket, "POST /v1/stop")) return;
  const Deadline deadline = Clock::now() + start_timeout / 2;
  while (process_at(socket) == leaving && Clock::now() < deadline) {
    notice.explain("waiting for the previous private service to finish its jobs");
    std::this_thread::sleep_for(poll_interval);
  }
}

bool is_owned_by_user(const std::string& file) {
  struct stat status{};
  return ::stat(file.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

}  // namespace

std::unique_ptr<Stream> PrivateService::connect(Deadline deadline) const {
  auto stream = try_connect(release_socket_, deadline);
  const bool is_at_home_socket = !stream;
  if (!stream) stream = connect_socket({.socket_path = home_.socket()}, deadline);
  is_at_home_socket_ = is_at_home_socket;
  return stream;
}

PrivateService::Found PrivateService::find(Deadline deadline) const {
  if (auto stream = try_connect(release_socket_, deadline)) {
    if (is_more_restricted(process())) return {.to_replace = release_socket_};
    is_at_home_socket_ = false;
    return {std::move(stream)};
  }
  // The home's socket may lead to a kilnd that was started by hand, or to the private service of
  // another release, another user, or a container that has its own temporary files.
  const auto stats = try_request(home_.socket(), "GET /v1/stats");
  if (!stats) return {};
  if (stats->body.find(R"("private":true)") != std::string::npos) {
    const auto age = release_number(stats->version) <=> release_number(kiln_version());
    if (!is_owned_by_user(home_.socket()) || age > 0) return {};
    if (age < 0) return {.to_replace = home_.socket()};
  }
  is_at_home_socket_ = true;
  return {try_connect(home_.socket(), deadline)};
}

std::unique_ptr<Stream> PrivateService::connect_or_start(Deadline deadline) const {
  WaitNotice notice;
  if (Found found = find(deadline); found.suitable) return std::move(found.suitable);

  deadline = Clock::now() + start_timeout;
  auto lock = std::make_unique<StartLock>(release_socket_, deadline, notice);
  Found found = find(deadline);
  if (found.suitable) return std::move(found.suitable);
  // Without a kilnd to start in its place, the one that runs is better than none.
  if (!found.to_replace.empty() && find_kilnd().empty()) return connect(deadline);
  // Other callers wait for this start, so it goes on if this call is given up.
  finish_apart(its_start, [lock = std::move(lock), home = home_, socket = release_socket_,
                           old = found.to_replace, deadline, notice]() mutable {
    const auto held = std::move(lock);
    if (!old.empty()) stop_and_wait(old, notice);
    launch_kilnd(home, socket, deadline, notice);
  });
  return connect(deadline);
}

ServerAddress PrivateService::address() const {
  return {.socket_path = is_at_home_socket_ ? home_.socket() : release_socket_};
}

pid_t PrivateService::process() const {
  return process_at(release_socket_).value_or(0);
}

void PrivateService::kill(pid_t frozen) const {
  if (frozen == 0 || process() != frozen) return;
  ::kill(frozen, SIGKILL);
  const Deadline deadline = Clock::now() + 1s;
  while (process() == frozen && Clock::now() < deadline) {
    sleep_within_call(after(poll_interval), "a frozen private service to end");
  }
}

}  // namespace kiln
