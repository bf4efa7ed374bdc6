#pragma once

#include "cache/shared/retirement_sync.hpp"
#include "service/api/router.hpp"
#include "service/resolve/backend.hpp"

namespace kiln::api {

/// The parts of a node that the operator's routes report on, or act on.
struct NodeParts {
  const Backend& backend;
  Store& store;
  const SharedTier* shared;  ///< Null outside a fleet, as is `fleet`.
  RetirementSync* fleet;
  const Activity& activity;
  const http::ServerState& server;
  const WorkerSettings& workers;
  bool is_private;
  Activity::Clock::time_point started = Activity::Clock::now();
};

/// Health, stats, metrics, the status page, clearing and stopping. The arguments must outlive the
/// routes.
Routes operator_routes(const NodeParts& node, boost::asio::thread_pool& pool,
                       boost::asio::thread_pool& slow_pool, std::function<void()> stop);

// Defined in statistics.cpp, activity_report.cpp and status_page.cpp. The first two ask the store,
// and so may block.
Response get_stats(const NodeParts& node, const Request& request);
Response get_metrics(const NodeParts& node, const Request& request);
Response get_activity(const NodeParts& node, const Request& request);
/// The page holds no data and so needs no token. Its script asks for what it shows.
Response get_status_page(const Request&);

}  // namespace kiln::api
