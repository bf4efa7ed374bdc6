#pragma once

#include <csignal>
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

/// Forks, has the child call `body` and exit with its result, and passes signals on to the child
/// until it ends. Any other threads must block all signals.
ChildEnding run_child_and_wait(const std::function<int()>& body);

}  // namespace kiln
