#pragma once

#include "service/worker/child.hpp"

namespace kiln::worker {

/// Forks a child for each request on `control`, kills those that the service lets go of, and
/// reports how each one ended. Returns when the service is gone.
void serve_forks(const Inheritance& inheritance, const Channel& control);

}  // namespace kiln::worker
