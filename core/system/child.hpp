#pragma once

#include <csignal>
#include <cstdint>
#include <functional>

namespace kiln {

/// While this lives, the thread's signals wait. Threads and children that it starts inherit that.
class BlockedSignals {
 public:
  BlockedSignals();
  ~BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

  const sigset_t& before() const { return before_; }

 private:
  sigset_t before_{};
};

struct ChildEnding {
  int status = 0;        ///< Of `waitpid`.
  int interruption = 0;  ///< The last signal that this process got meanwhile, if any.
};

/// What becomes of a SIGINT that a process has sent. A build tool sends it to the whole group, and
/// nvcc leaves its temporary files behind if it gets a second one. While nvcc waits for a step, it
/// ignores one that is sent to it alone.
enum class Interrupt : std::uint8_t { pass_on, leave_to_group };

/// Forks, has the child call `body` and exit with its result, and passes signals on to the child
/// until it ends. Any other threads must block all signals.
ChildEnding run_child_and_wait(const std::function<int()>& body, Interrupt interrupt);

}  // namespace kiln
