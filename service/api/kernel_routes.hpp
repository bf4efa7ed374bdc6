#pragma once

#include <boost/asio/thread_pool.hpp>

#include "service/http/route.hpp"
#include "service/resolve/kernels.hpp"

namespace kiln::http {

/// A private service loads whatever toolkit its one user names. Any other has only those of its
/// flags, since a toolkit's code is trusted with every tenant's source.
enum class Audience : std::uint8_t { shared, one_user };

/// Compiling, linking, artifacts and toolkits. `kernels` and `pool` must outlive the routes.
Routes kernel_routes(Kernels& kernels, boost::asio::thread_pool& pool, Audience audience);

}  // namespace kiln::http
