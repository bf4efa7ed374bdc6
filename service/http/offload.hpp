#pragma once

#include <boost/asio/async_result.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>
#include <type_traits>

namespace kiln {

/// Runs blocking `work` on the pool, and resumes where it was awaited. It cannot be cancelled, so
/// `work` may refer to whatever the awaiting coroutine holds.
template <class Work, class Value = std::invoke_result_t<Work>>
boost::asio::awaitable<Value> offload(boost::asio::thread_pool& pool, Work work) {
  namespace asio = boost::asio;
  const auto start = [&pool](auto resume, Work blocking) {
    auto caller = asio::make_work_guard(resume);
    asio::post(pool, [=, resume = std::move(resume)]() mutable {
      std::exception_ptr failure;
      Value value{};
      try {
        value = blocking();
      } catch (...) {
        failure = std::current_exception();
      }
      asio::post(caller.get_executor(),
                 [failure, value = std::move(value), resume = std::move(resume)]() mutable {
                   resume(failure, std::move(value));
                 });
    });
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void(std::exception_ptr, Value)>(
      start, asio::use_awaitable, std::move(work));
}

/// Parsing or copying more bytes than this would hold up an I/O thread's other connections.
constexpr std::size_t max_inline_bytes = 256 << 10;

/// Like `offload`, but work on at most `max_inline_bytes` is done on the calling thread.
template <class Work, class Value = std::invoke_result_t<Work>>
boost::asio::awaitable<Value> offload_unless_small(boost::asio::thread_pool& pool,
                                                   std::size_t bytes, Work work) {
  if (bytes <= max_inline_bytes) co_return work();
  co_return co_await offload(pool, std::move(work));
}

}  // namespace kiln
