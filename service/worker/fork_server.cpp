#include "service/worker/fork_server.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "core/base/codec.hpp"

namespace kiln::worker {
namespace {

struct Child {
  MessageSocket watch;
  Descriptor output;  ///< Its stdout and stderr: a file in memory.
};

class ForkServer {
 public:
  ForkServer(const ChildSetup& setup, const MessageSocket& control)
      : setup_{setup}, control_{control} {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    endings_ = Descriptor{::signalfd(-1, &signals, SFD_NONBLOCK)};
    if (!endings_) throw_system_error("signalfd");
  }

  void run() {
    while (true) {
      wait_for_events();
      reap();
      kill_unwatched();
      if (!control_.is_readable()) continue;
      auto request = control_.receive();
      if (!request) return;
      auto& sockets = request->descriptors;  // One is a ping, and two ask for a child.
      if (sockets.size() == 1) MessageSocket{std::move(sockets[0])}.send({});
      if (sockets.size() == 2) fork_child(std::move(sockets[0]), std::move(sockets[1]));
    }
  }

 private:
  void wait_for_events() const {
    std::vector<pollfd> watched{{control_.descriptor(), POLLIN}, {endings_.get(), POLLIN}};
    for (const auto& [pid, child] : children_) {
      watched.push_back({child.watch.descriptor(), POLLIN});
    }
    ::poll(watched.data(), watched.size(), -1);
  }

  void reap() {
    signalfd_siginfo ignored{};
    while (::read(endings_.get(), &ignored, sizeof ignored) > 0) continue;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      const Child& child = children_.at(pid);
      child.watch.send(encode(Exit{static_cast<std::uint32_t>(status), tail_of(child.output)}));
      if (WIFSTOPPED(status)) {
        ::kill(pid, SIGKILL);  // Else its job would be reported as too slow.
      } else {
        children_.erase(pid);
      }
    }
  }

  // A child that is not reaped yet keeps its process id, so this cannot hit another process.
  void kill_unwatched() {
    for (auto& [pid, child] : children_) {
      if (!child.watch.is_readable()) continue;
      ::kill(pid, SIGKILL);
      child.watch = {};
    }
  }

  /// If the fork fails, the sockets close, which tells kilnd.
  void fork_child(Descriptor job, Descriptor watch) {
    Descriptor output{::memfd_create("output", 0)};
    const pid_t parent = ::getpid();
    const pid_t pid = output ? ::fork() : -1;
    if (pid < 0) return;
    if (pid > 0) {
      children_.emplace(pid, Child{MessageSocket{std::move(watch)}, std::move(output)});
      return;
    }

    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(EXIT_FAILURE);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(output.get(), STDERR_FILENO);
    // Nothing that belongs to the fork server or to another job stays within reach.
    ::close(control_.descriptor());
    endings_ = {};
    children_.clear();
    watch = {};
    run_child(setup_, MessageSocket{std::move(job)});
  }

  const ChildSetup& setup_;
  const MessageSocket& control_;
  Descriptor endings_;
  std::map<pid_t, Child> children_;
};

}  // namespace

void serve_forks(const ChildSetup& setup, const MessageSocket& control) {
  ForkServer{setup, control}.run();
}

}  // namespace kiln::worker
