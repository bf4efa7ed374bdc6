#pragma once

#include <chrono>

#include "service/api/kernel_routes.hpp"
#include "service/http/traffic.hpp"
#include "service/resolve/kernels.hpp"

namespace kiln::http {

/// What stats, metrics and the status page report on.
struct Node {
  const Kernels& kernels;
  const Store& store;
  const SharedTier* shared;  ///< Null outside a fleet.
  const Activity& activity;
  const Traffic& traffic;
  const WorkerSettings& workers;
  Audience audience;
  Activity::Clock::time_point started = Activity::Clock::now();
};

}  // namespace kiln::http
