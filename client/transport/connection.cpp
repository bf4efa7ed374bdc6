#include "client/transport/connection.hpp"

#include <sys/random.h>

#include <filesystem>

#include "client/transport/attempt.hpp"
#include "client/transport/launch.hpp"
#include "client/transport/private_service.hpp"
#include "client/transport/watchdog.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/toolkit/toolkit_places.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Cause = TransportError::Cause;

constexpr unsigned default_retries = 5;
/// How long calls stay with the private service before the configured one is tried again.
constexpr auto fallback_period = 30s;

bool is_one_word(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f'; });
}

std::string token_field(std::string_view token) {
  return token.empty() ? "" : fmt::format("Authorization: Bearer {}\r\n", token);
}

std::string toolkit_places_field() {
  ToolkitPlaces places = ToolkitPlaces::from_environment(find_kilnd());
  // To a service in another container, a link such as /usr/local/cuda may mean another toolkit.
  for (std::string& place : places.usual) {
    std::error_code gone;
    if (const auto real = std::filesystem::canonical(place, gone); !gone) place = real;
  }
  return fmt::format("{}: {}\r\n", toolkit_places_header, to_header_value(places));
}

}  // namespace

milliseconds back_off(milliseconds first, unsigned tries) {
  // A generator's state would be the same in every forked child.
  std::uint8_t random = 0;
  if (::getrandom(&random, 1, GRND_NONBLOCK) != 1) random = 0;
  const auto pause = std::min<milliseconds>(first * (1U << std::min(tries, 10U)), 30s);
  return pause + pause * random / 512;
}

struct Connection::State {
  explicit State(ClientSettings given) : settings{with_environment(std::move(given))} {
    const std::string token{trim(settings.token)};
    if (!is_one_word(token)) {
      misconfigured = {ErrorCode::bad_request,
                       "the token has a character that no token can have; set KILN_TOKEN to the "
                       "token alone, without spaces"};
    }
    if (!contains(std::array<std::string_view, 3>{"", "none", "local"}, settings.fallback)) {
      misconfigured = {ErrorCode::bad_request,
                       fmt::format("KILN_FALLBACK is {}, but can only be local or none",
                                   quote(settings.fallback))};
    }
    if (!settings.server.empty()) {
      const auto address = parse_server_address(settings.server);
      const auto proxy = address ? proxy_for(*address, std::getenv) : address.error();
      if (proxy) configured.emplace(*address, token_field(token), *proxy);
      if (!proxy) misconfigured = proxy.error();
    }
    if (settings.server.empty() || settings.fallback == "local") {
      const auto found = find_private_service();
      if (!found && settings.server.empty()) misconfigured = found.error();
    }
  }

  Result<void> find_private_service() {
    std::error_code no_home;
    Home home{std::filesystem::absolute(settings.home, no_home)};
    const auto files = KILN_TRY(LocalFiles::of(home));
    private_service.emplace(no_home ? files.spare_home() : std::move(home), files.socket());
    local.emplace(private_service->address(), toolkit_places_field());
    return {};
  }

  bool is_private(const HttpPool& pool) const { return local && &pool == &*local; }

  std::string name_of(const HttpPool& pool) const {
    return to_string(is_private(pool) ? private_service->address() : pool.address());
  }

  bool is_falling_back() const {
    const Deadline until = fallback_until.load(std::memory_order_relaxed);
    return until != Deadline{} && Deadline::clock::now() < until;
  }

  std::unique_ptr<Stream> connect(const HttpPool& pool, const HttpCall& call) const {
    const Deadline deadline = after(settings.connect_timeout);
    if (is_private(pool)) {
      return settings.allow_private_service && call.may_retry
                 ? private_service->connect_or_start(deadline)
                 : private_service->connect(deadline);
    }
    return connect_service(pool.address(), pool.proxy(), settings.ca_file, deadline);
  }

  /// Throws `TransportError` if the service is frozen. A frozen private service is killed, so that
  /// the next try starts a new one.
  void check_not_frozen(Watchdog& watchdog, const HttpPool& pool, Deadline deadline) const {
    const bool may_replace = is_private(pool) && settings.allow_private_service;
    const pid_t process = may_replace ? private_service->process() : 0;
    if (watchdog.is_service_alive(deadline)) return;
    if (process != 0) private_service->kill(process);
    throw TransportError{
        process != 0 ? Cause::down : Cause::timeout,
        fmt::format("it has not responded for {} seconds", Watchdog::limit.count())};
  }

  void note_refused_body(std::size_t bytes) const {
    std::size_t smallest = smallest_refused_body;
    while (bytes < smallest && !smallest_refused_body.compare_exchange_weak(smallest, bytes)) {
    }
  }

  Error unreachable(const TransportError& error, Stage stage, const HttpPool& pool) const {
    std::string advice = "see kilnd.log in its home (KILN_HOME), or run kiln doctor";
    if (!is_private(pool)) {
      advice = advice_on(error, stage, pool) + advice_on(pool.proxy());
    } else if (!settings.allow_private_service) {
      advice = "set KILN_SERVER, or allow_private_service in ClientSettings";
    }
    return {ErrorCode::unreachable, fmt::format("cannot reach the service at {}: {}; {}",
                                                printable(name_of(pool)), error.what(), advice)};
  }

  Error too_slow(const HttpPool& pool) const {
    return {ErrorCode::timed_out,
            fmt::format("the service at {} is running, but has not finished the request in {} ms; "
                        "raise reply_timeout in ClientSettings",
                        printable(name_of(pool)), settings.reply_timeout.count())};
  }

  Attempt try_once(HttpPool& pool, const HttpCall& call) const {
    const Stage request = service_release == 0 ? Stage::first_request : Stage::later_request;
    Stage stage = request;
    const auto connector = [&] {
      stage = Stage::connecting;
      auto stream = connect(pool, call);
      stage = request;
      return stream;
    };
    Watchdog watchdog{pool, [&] { return connect(pool, {.may_retry = false}); }};
    const auto on_silence = [&](Deadline end) { check_not_frozen(watchdog, pool, end); };
    try {
      HttpReply reply =
          pool.send(call, std::cref(connector), settings.reply_timeout, std::cref(on_silence));
      service_release.store(release_number(reply.version), std::memory_order_relaxed);
      if (reply.status == 413 && !reply.is_binary) note_refused_body(call.body.size());
      return interpret(std::move(reply), call, pool);
    } catch (const TransportError& error) {
      // A call that is tried once runs no job, so nothing but the service can have held it up.
      const bool is_slow = error.cause() == Cause::overdue && stage == request && call.may_retry &&
                           watchdog.answers_by(after(Stream::silence));
      // The call's own deadline may be the cause, which would say nothing about the service.
      CallScope::check(stage == request ? "the service's reply" : "a connection to the service")
          .value();
      Attempt attempt{is_slow ? too_slow(pool) : unreachable(error, stage, pool)};
      attempt.is_outage = error.cause() != Cause::untrusted;
      if (error.cause() == Cause::down) attempt.pause = 50ms;
      return attempt;
    }
  }

  Attempt try_repeatedly(HttpPool& pool, const HttpCall& call) const try {
    const unsigned retries = call.may_retry ? settings.retries.value_or(default_retries) : 0;
    WaitNotice notice;
    CallScope::check("the service").value();
    for (unsigned tries = 0;; ++tries) {
      Attempt attempt = try_once(pool, call);
      if (!attempt.pause || tries == retries) return attempt;
      const Deadline next = after(back_off(*attempt.pause, tries));
      const std::string problem = printable(attempt.result.error().message);
      notice.explain(problem + "; trying again", std::min(next, CallScope::deadline()));
      sleep_within_call(next, fmt::format("another try ({})", problem));
    }
  } catch (const Failure& failure) {  // It is no outage, so it causes no fallback.
    return {failure.error()};
  }

  ClientSettings settings;
  std::optional<Error> misconfigured;
  std::optional<PrivateService> private_service;
  std::optional<HttpPool> configured;  ///< To `settings.server`.
  std::optional<HttpPool> local;       ///< To the private service.
  std::atomic<Deadline> fallback_until{};
  mutable std::atomic<std::uint64_t> service_release = 0;
  mutable std::atomic<std::size_t> smallest_refused_body = SIZE_MAX;
};

Connection::Connection(ClientSettings settings)
    : state_{std::make_unique<State>(std::move(settings))} {}

Connection::~Connection() = default;

Result<std::string> Connection::call(const HttpCall& call) {
  State& state = *state_;
  if (state.misconfigured) return *state.misconfigured;
  if (!is_one_word(call.target)) {
    return Error{ErrorCode::bad_request,
                 fmt::format("{} cannot be part of a URL", quote(call.target))};
  }
  if (call.body.size() > limits::request_bytes) {
    return Error{
        ErrorCode::too_large,
        fmt::format("the request is larger than the limit of {} MiB; split it into smaller ones",
                    limits::request_bytes / limits::mib)};
  }
  if (state.configured && !(call.may_retry && state.is_falling_back())) {
    Attempt attempt = state.try_repeatedly(*state.configured, call);
    if (!attempt.is_outage || !call.may_retry || !fall_back()) return std::move(attempt.result);
  }
  return state.try_repeatedly(*state.local, call).result;
}

bool Connection::proxy_refuses(std::size_t body_bytes) const {
  return body_bytes >= state_->smallest_refused_body;
}

bool Connection::fall_back() {
  State& state = *state_;
  if (!state.local || state.settings.fallback != "local" || !state.settings.allow_private_service) {
    return false;
  }
  state.fallback_until = after(fallback_period);
  return true;
}

std::string Connection::age_difference() const {
  return kiln::age_difference(state_->service_release);
}

std::string Connection::address() const {
  if (is_private() && state_->local) return state_->name_of(*state_->local);
  return state_->settings.server;
}

bool Connection::is_private() const {
  return state_->settings.server.empty() || state_->is_falling_back();
}

}  // namespace kiln
