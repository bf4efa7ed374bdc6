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
    auto home = asio::make_work_guard(resume);
    asio::post(pool, [=, resume = std::move(resume)]() mutable {
      std::exception_ptr failure;
      Value value{};
      try {
        value = blocking();
      } catch (...) {
        failure = std::current_exception();
      }
      asio::post(home.get_executor(),
                 [failure, value = std::move(value), resume = std::move(resume)]() mutable {
                   resume(failure, std::move(value));
                 });
    });
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void(std::exception_ptr, Value)>(
      start, asio::use_awaitable, std::move(work));
}

}  // namespace kiln
