#include "service/http/io_thread.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>

namespace kiln::http {
namespace {

namespace asio = boost::asio;

constexpr std::chrono::milliseconds check_period{250};

void log_end(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const boost::system::system_error& error) {
    spdlog::trace("a connection ended: {}", error.what());  // The normal way to end.
  } catch (const std::exception& error) {
    spdlog::error("a connection failed: {}", error.what());
  }
}

}  // namespace

IoThread::IoThread(ServerState& server) : server_{server}, thread_{[this] { context_.run(); }} {
  ::pthread_setname_np(thread_.native_handle(), "kilnd-io");
}

IoThread::~IoThread() {
  asio::post(context_, [this] {
    for (ServerConnection& connection : connections_) connection.abort();
    running_.reset();
  });
  thread_.join();
}

void IoThread::serve(AcceptedSocket accepted) {
  asio::post(context_, [this, accepted = std::move(accepted)]() mutable {
    try {
      start(std::move(accepted));
    } catch (const std::exception& error) {
      spdlog::error("cannot take a connection: {}", error.what());
    }
  });
}

void IoThread::start(AcceptedSocket accepted) {
  const auto connection =
      connections_.emplace(connections_.end(), context_, server_, std::move(accepted));
  if (connections_.size() == 1) check_later();
  const auto ended = [this, connection](const std::exception_ptr& failure) {
    log_end(failure);
    // Later, since this may be called from within the connection's own `abort`.
    asio::post(context_, [this, connection] {
      connections_.erase(connection);
      if (connections_.empty()) timer_.cancel();
    });
  };
  asio::co_spawn(context_, connection->run(),
                 asio::bind_cancellation_slot(connection->cancellation(), ended));
}

void IoThread::check_later() {
  timer_.expires_after(check_period);
  timer_.async_wait([this](const boost::system::error_code& cancelled) {
    if (cancelled || connections_.empty()) return;
    const auto now = ServerConnection::Clock::now();
    for (ServerConnection& connection : connections_) connection.check(now);
    check_later();
  });
}

}  // namespace kiln::http
