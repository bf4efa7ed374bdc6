#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "service/http/session.hpp"

namespace kiln::http {

/// A thread with connections of its own, so that serving them takes no lock and no hand-over.
class IoThread {
 public:
  explicit IoThread(const Site& site);
  /// Aborts the connections that are left, and waits for their calls to end.
  ~IoThread();

  /// May be called on any thread.
  void serve(Accepted accepted);

 private:
  void start(Accepted accepted);
  void check_later();

  const Site& site_;
  boost::asio::io_context context_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> running_{
      context_.get_executor()};
  boost::asio::steady_timer timer_{context_};
  std::list<Session> sessions_;
  std::thread thread_;
};

}  // namespace kiln::http
