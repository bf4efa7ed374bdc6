#include "service/http/server.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "core/base/try.hpp"

namespace kiln::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Past the limit, this many more connections are told why they are refused. The rest are just
/// closed.
constexpr std::size_t refusals_at_once = 64;

asio::awaitable<void> pause(Clock::duration duration) {
  asio::steady_timer timer{co_await asio::this_coro::executor, duration};
  co_await timer.async_wait(asio::use_awaitable);
}

}  // namespace

Server::Server(ServerSettings settings, const std::vector<ListenAddress>& addresses)
    : state_{.settings = std::move(settings)} {
  load_certificate().value();
  for (const ListenAddress& address : addresses) listen(address);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    signals_.add(signal, asio::signal_set::flags::restart);
  }
}

std::vector<std::string> Server::addresses() const {
  std::vector<std::string> names;
  for (const Listener& listener : listeners_) {
    const ListenAddress& address = listener.address();
    const char* scheme = identity_ ? "https://" : "http://";
    names.push_back(address.exposure == Exposure::owner ? "unix:" + address.path
                                                        : scheme + to_string(address.host));
  }
  return names;
}

void Server::run(HandlerFactory new_handler, const FileWatch& watched,
                 const std::function<void()>& reload, std::function<void()> each_second) {
  state_.new_handler = std::move(new_handler);
  std::deque<IoThread> threads;
  while (threads.size() < state_.settings.threads) threads.emplace_back(state_);

  for (const Listener& listener : listeners_) spawn(accept(listener, threads));
  spawn(handle_signals(reload));
  const std::jthread watcher = watched.start([&] { asio::post(context_, reload); });
  spawn(tick(std::move(each_second)));
  context_.run();
}

void Server::stop() {
  if (state_.stopping.exchange(true)) return;
  for (const Listener& listener : listeners_) listener.withdraw();
  spawn(drain());
}

/// A loop that fails ends `run` with its exception.
void Server::spawn(Loop loop) {
  asio::co_spawn(context_, std::move(loop), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
}

Result<void> Server::load_certificate() {
  if (state_.settings.tls_certificate.empty()) return {};
  identity_ = KILN_TRY(load_tls_identity(state_.settings.tls_certificate, state_.settings.tls_key));
  return {};
}

Server::Loop Server::accept(const Listener& listener, std::deque<IoThread>& threads) {
  asio::posix::stream_descriptor watched{context_, ::fcntl(listener.socket(), F_DUPFD_CLOEXEC, 0)};
  for (std::size_t turn = 0;;) {
    // Asio's own accept would let a worker that starts just then inherit the connection.
    Descriptor socket{::accept4(listener.socket(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (socket) {
      hand_over(std::move(socket), listener.address().exposure, threads[turn++ % threads.size()]);
    } else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
      spdlog::warn("cannot accept a connection: {}", errno_text());
      co_await pause(250ms);
    }
    co_await watched.async_wait(asio::posix::descriptor_base::wait_read, asio::use_awaitable);
  }
}

void Server::hand_over(Descriptor socket, Exposure exposure, IoThread& thread) {
  const std::size_t open = state_.connections.value();
  const std::size_t limit = state_.settings.limits.connections;
  if (open >= limit + refusals_at_once) return;
  thread.serve({.socket = std::move(socket),
                .exposure = exposure,
                .identity = exposure == Exposure::owner ? nullptr : identity_,
                .ticket = state_.connections.add(),
                .is_over_limit = open >= limit});
}

Server::Loop Server::handle_signals(std::function<void()> reload) {
  while (true) {
    const int signal = co_await signals_.async_wait(asio::use_awaitable);
    if (signal == SIGHUP) {
      reload();
    } else if (state_.stopping) {
      context_.stop();
    } else {
      stop();
    }
  }
}

/// Also stops a server that has been idle for `idle_exit`.
Server::Loop Server::tick(std::function<void()> each_second) {
  std::uint64_t served_before = 0;
  for (auto last_busy = Clock::now();; each_second()) {
    co_await pause(1s);
    if (!state_.settings.idle_exit) continue;
    std::uint64_t served = 0;
    for (const auto& [route, times] : state_.latencies) served += times.count();
    if (std::exchange(served_before, served) != served || state_.requests.value() != 0) {
      last_busy = Clock::now();
    }
    // With its sockets deleted, no new caller can come.
    if (Clock::now() - last_busy >= *state_.settings.idle_exit ||
        std::ranges::all_of(listeners_, &Listener::is_withdrawn)) {
      stop();
    }
  }
}

Server::Loop Server::drain() {
  spdlog::info("stopping");
  const auto deadline = Clock::now() + state_.settings.drain_timeout;
  while (state_.requests.value() != 0 && Clock::now() < deadline) co_await pause(5ms);
  if (const std::size_t left = state_.requests.value()) {
    spdlog::warn("dropping {} requests that outlasted --drain-timeout", left);
  }
  context_.stop();
}

}  // namespace kiln::http
