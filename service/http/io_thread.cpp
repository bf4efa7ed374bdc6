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

void report(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const boost::system::system_error& error) {
    spdlog::trace("a connection ended: {}", error.what());  // As every one does.
  } catch (const std::exception& error) {
    spdlog::error("a connection failed: {}", error.what());
  }
}

}  // namespace

IoThread::IoThread(const Site& site) : site_{site}, thread_{[this] { context_.run(); }} {
  ::pthread_setname_np(thread_.native_handle(), "kilnd-io");
}

IoThread::~IoThread() {
  asio::post(context_, [this] {
    for (Session& session : sessions_) session.abort();
    running_.reset();
  });
  thread_.join();
}

void IoThread::serve(Accepted accepted) {
  asio::post(context_, [this, accepted = std::move(accepted)]() mutable {
    try {
      start(std::move(accepted));
    } catch (const std::exception& error) {
      spdlog::error("cannot take a connection: {}", error.what());
    }
  });
}

void IoThread::start(Accepted accepted) {
  const auto session = sessions_.emplace(sessions_.end(), context_, site_, std::move(accepted));
  if (sessions_.size() == 1) check_later();
  const auto ended = [this, session](const std::exception_ptr& failure) {
    report(failure);
    // Later, since this may be called from within the session's own `abort`.
    asio::post(context_, [this, session] {
      sessions_.erase(session);
      if (sessions_.empty()) timer_.cancel();
    });
  };
  asio::co_spawn(context_, session->run(),
                 asio::bind_cancellation_slot(session->cancellation(), ended));
}

void IoThread::check_later() {
  timer_.expires_after(check_period);
  timer_.async_wait([this](const boost::system::error_code& cancelled) {
    if (cancelled || sessions_.empty()) return;
    const auto now = Session::Clock::now();
    for (Session& session : sessions_) session.check(now);
    check_later();
  });
}

}  // namespace kiln::http
