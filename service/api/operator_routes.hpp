#pragma once

#include <boost/asio/thread_pool.hpp>
#include <functional>

#include "service/api/node.hpp"
#include "service/http/route.hpp"

namespace kiln::http {

/// Health, stats, metrics, the status page and stopping. The arguments must outlive the routes.
Routes operator_routes(const Node& node, boost::asio::thread_pool& pool,
                       std::function<void()> stop);

}  // namespace kiln::http
