#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "service/http/server_connection.hpp"

namespace kiln::http {

/// A thread with connections of its own, so that serving them needs no lock and no other thread.
class IoThread {
 public:
  explicit IoThread(ServerState& server);
  /// Aborts the connections that are left, and waits for their handlers to end.
  ~IoThread();

  /// May be called on any thread.
  void serve(AcceptedSocket accepted);

 private:
  void start(AcceptedSocket accepted);
  void check_later();

  ServerState& server_;
  boost::asio::io_context context_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> running_{
      context_.get_executor()};
  boost::asio::steady_timer timer_{context_};
  std::list<ServerConnection> connections_;
  std::thread thread_;
};

}  // namespace kiln::http
