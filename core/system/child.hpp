#pragma once

#include <functional>

namespace kiln {

struct ChildEnding {
  int status = 0;        ///< Of `waitpid`.
  int interruption = 0;  ///< The last signal that this process got meanwhile, if any.
};

/// Forks, has the child call `body` and exit with its result, and passes signals on to the child
/// until it ends. Only for a process without threads.
ChildEnding run_child_and_wait(const std::function<int()>& body);

}  // namespace kiln
