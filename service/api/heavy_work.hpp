#pragma once

#include <cstddef>

#include "service/resolve/offload.hpp"

namespace kiln::http {

/// Parsing or copying more than this would hold up an I/O thread's other connections.
constexpr std::size_t heavy_bytes = 256 << 10;

/// The result of `work` on that many bytes, which is done on the pool unless they are few.
template <class Work, class Value = std::invoke_result_t<Work>>
boost::asio::awaitable<Value> offload_if_heavy(boost::asio::thread_pool& pool, std::size_t bytes,
                                               Work work) {
  if (bytes <= heavy_bytes) co_return work();
  co_return co_await offload(pool, std::move(work));
}

}  // namespace kiln::http
