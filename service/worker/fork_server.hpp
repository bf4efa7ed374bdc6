#pragma once

#include "service/worker/child.hpp"

namespace kiln::worker {

/// Forks a child for each request on `control`, kills a child whose watch socket closes, and
/// reports how each child ended. Returns when kilnd is gone.
void serve_forks(const ChildSetup& setup, const MessageSocket& control);

}  // namespace kiln::worker
