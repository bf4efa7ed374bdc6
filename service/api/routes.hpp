#pragma once

// The routes for clients. `pool` is for work that blocks. All arguments must outlive the routes.

#include "service/api/router.hpp"
#include "service/resolve/backend.hpp"

namespace kiln::api {

/// One route for each kind of job, `explain`, and the artifacts and records of handles.
Routes job_routes(Backend& backend, boost::asio::thread_pool& pool);
Routes toolkit_routes(Backend& backend, boost::asio::thread_pool& pool, bool is_private);
Routes set_routes(Backend& backend, WorkingSets& sets, boost::asio::thread_pool& pool);

}  // namespace kiln::api
