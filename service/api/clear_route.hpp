#pragma once

#include <boost/asio/thread_pool.hpp>

#include "cache/shared/retirement_sync.hpp"
#include "service/http/route.hpp"

namespace kiln::http {

/// Retires all results of the caller's tenant. `fleet` is null outside one. It waits on `pool`.
Route clear_route(Store& store, RetirementSync* fleet, boost::asio::thread_pool& pool);

}  // namespace kiln::http
