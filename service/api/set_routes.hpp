#pragma once

#include <boost/asio/thread_pool.hpp>

#include "service/http/route.hpp"
#include "service/resolve/kernels.hpp"

namespace kiln::http {

/// Working sets, which are served on `pool`. All three must outlive the routes.
Routes set_routes(WorkingSets& sets, Kernels& kernels, boost::asio::thread_pool& pool);

}  // namespace kiln::http
