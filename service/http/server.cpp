#include "service/http/server.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <deque>

#include "core/base/text.hpp"
#include "service/http/file_watch.hpp"
#include "service/http/io_thread.hpp"

namespace kiln::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Past the limit, this many more are told why they are refused. The rest are just closed.
constexpr std::size_t refusals_at_once = 64;

asio::awaitable<void> pause(Clock::duration duration) {
  asio::steady_timer timer{co_await asio::this_coro::executor, duration};
  co_await timer.async_wait(asio::use_awaitable);
}

}  // namespace

class Server::Loop {
 public:
  Loop(ServerSettings settings, const std::vector<ListenAddress>& addresses)
      : settings_{std::move(settings)},
        secrets_{{settings_.access.tokens_file, settings_.tls_certificate, settings_.tls_key}},
        access_{settings_.access} {
    load_identity().value();
    for (const ListenAddress& address : addresses) listen(address);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
      signals_.add(signal, asio::signal_set::flags::restart);
    }
  }

  void listen(const ListenAddress& address) { listeners_.emplace_back(address); }

  std::vector<std::string> addresses() const {
    std::vector<std::string> names;
    for (const Listener& listener : listeners_) {
      const ListenAddress& address = listener.address();
      const char* scheme = identity_ ? "https://" : "http://";
      names.push_back(address.exposure == Exposure::owner ? "unix:" + address.path
                                                          : scheme + to_string(address.host));
    }
    return names;
  }

  const Traffic& traffic() const { return traffic_; }

  void run(const Routes& routes, spdlog::logger& request_log, std::function<void()> each_second) {
    for (const Route& route : routes) traffic_.latencies[route.path];
    const Site site{routes, access_, settings_.limits, traffic_, request_log};
    std::deque<IoThread> threads;
    while (threads.size() < settings_.threads) threads.emplace_back(site);

    for (const Listener& listener : listeners_) spawn(accept(listener, threads));
    spawn(obey_signals());
    const std::jthread watcher =
        secrets_.start([this] { asio::post(context_, [this] { reload(); }); });
    spawn(keep_time(std::move(each_second)));
    context_.run();
  }

  void stop() {
    if (traffic_.stopping.exchange(true)) return;
    for (const Listener& listener : listeners_) listener.withdraw();
    spawn(drain());
  }

 private:
  /// A task that fails ends `run` with its exception.
  void spawn(asio::awaitable<void> task) {
    asio::co_spawn(context_, std::move(task), [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    });
  }

  Result<void> load_identity() {
    if (settings_.tls_certificate.empty()) return {};
    auto identity = load_tls_identity(settings_.tls_certificate, settings_.tls_key);
    if (!identity) return identity.error();
    identity_ = std::move(*identity);
    return {};
  }

  asio::awaitable<void> accept(const Listener& listener, std::deque<IoThread>& threads) {
    asio::posix::stream_descriptor watched{context_,
                                           ::fcntl(listener.socket(), F_DUPFD_CLOEXEC, 0)};
    for (std::size_t turn = 0;;) {
      // Asio's own accept would let a worker that starts just then inherit the connection.
      Descriptor socket{::accept4(listener.socket(), nullptr, nullptr, SOCK_CLOEXEC)};
      if (socket) {
        deal(std::move(socket), listener.address().exposure, threads[turn++ % threads.size()]);
      } else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
        spdlog::warn("cannot accept a connection: {}", errno_text());
        co_await pause(250ms);
      }
      co_await watched.async_wait(asio::posix::descriptor_base::wait_read, asio::use_awaitable);
    }
  }

  void deal(Descriptor socket, Exposure exposure, IoThread& thread) {
    const std::size_t open = traffic_.connections.value();
    if (open >= settings_.limits.connections + refusals_at_once) return;
    thread.serve({.socket = std::move(socket),
                  .exposure = exposure,
                  .identity = exposure == Exposure::owner ? nullptr : identity_,
                  .seat = Gauge::Share{traffic_.connections, 1},
                  .is_one_too_many = open >= settings_.limits.connections});
  }

  asio::awaitable<void> obey_signals() {
    while (true) {
      const int signal = co_await signals_.async_wait(asio::use_awaitable);
      if (signal == SIGHUP) {
        reload();
      } else if (traffic_.stopping) {
        context_.stop();
      } else {
        stop();
      }
    }
  }

  void reload() {
    bool whole = true;
    for (const Result<void>& outcome : {access_.reload(), load_identity()}) {
      if (outcome) continue;
      spdlog::error("not reloaded, so the old one still holds: {}", outcome.error().message);
      whole = false;
    }
    if (whole) spdlog::info("reloaded the tokens and the certificate");
  }

  asio::awaitable<void> keep_time(std::function<void()> each_second) {
    std::uint64_t served_before = 0;
    for (auto last_busy = Clock::now();; each_second()) {
      co_await pause(1s);
      if (!settings_.idle_exit) continue;
      std::uint64_t served = 0;
      for (const auto& [path, times] : traffic_.latencies) served += times.count();
      if (std::exchange(served_before, served) != served || traffic_.requests.value() != 0) {
        last_busy = Clock::now();
      }
      // With its sockets deleted, no new caller can come.
      if (Clock::now() - last_busy >= *settings_.idle_exit ||
          std::ranges::all_of(listeners_, &Listener::is_withdrawn)) {
        stop();
      }
    }
  }

  asio::awaitable<void> drain() {
    spdlog::info("stopping");
    const auto deadline = Clock::now() + settings_.drain_timeout;
    while (traffic_.requests.value() != 0 && Clock::now() < deadline) co_await pause(5ms);
    if (const std::size_t left = traffic_.requests.value()) {
      spdlog::warn("dropping {} requests that outlasted --drain-timeout", left);
    }
    context_.stop();
  }

  ServerSettings settings_;
  FileWatch secrets_;
  Access access_;
  std::shared_ptr<TlsIdentity> identity_;
  std::deque<Listener> listeners_;
  Traffic traffic_{.bodies = BodyMemory{settings_.limits.body_memory}};
  asio::io_context context_{1};
  asio::signal_set signals_{context_};
};

Server::Server(ServerSettings settings, const std::vector<ListenAddress>& addresses)
    : loop_{std::make_unique<Loop>(std::move(settings), addresses)} {}

Server::~Server() = default;

void Server::listen(const ListenAddress& address) {
  loop_->listen(address);
}

std::vector<std::string> Server::addresses() const {
  return loop_->addresses();
}

const Traffic& Server::traffic() const {
  return loop_->traffic();
}

void Server::run(const Routes& routes, spdlog::logger& request_log,
                 std::function<void()> each_second) {
  loop_->run(routes, request_log, std::move(each_second));
}

void Server::stop() {
  loop_->stop();
}

}  // namespace kiln::http
