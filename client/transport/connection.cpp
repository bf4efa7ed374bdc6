#include "client/transport/connection.hpp"

#include <sys/random.h>

#include <filesystem>
#include <thread>

#include "client/transport/http_pool.hpp"
#include "client/transport/launch.hpp"
#include "client/transport/private_service.hpp"
#include "client/transport/watchdog.hpp"
#include "core/base/codec.hpp"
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

struct Attempt {
  Result<std::string> result;
  bool is_outage = false;  ///< The service is down or busy, so the private one may take over.
  /// Set if another try could succeed: the pause that `back_off` starts from.
  std::optional<milliseconds> pause{};
};

std::string age_difference(std::uint64_t service) {
  const std::uint64_t client = release_number(kiln_version());
  if (service == 0 || service == client) return {};
  const auto part = [&](unsigned shift) { return static_cast<std::uint16_t>(service >> shift); };
  const std::string version = fmt::format("{}.{}.{}", part(32), part(16), part(0));
  if (service > client) {
    return fmt::format("; this client ({}) is older than the service ({})", kiln_version(),
                       version);
  }
  return fmt::format("; the service ({}) is older than this client ({})", version, kiln_version());
}

/// Whether the service may have refused for not knowing a field or a route.
bool is_misunderstanding(const Error& error) {
  return error.code == ErrorCode::bad_request ||
         (error.code == ErrorCode::not_found && error.message.starts_with("there is no route"));
}

/// For a reply that comes from a proxy, or from a server that is not Kiln.
Error foreign_error(unsigned status, const HttpCall& call, const HttpPool& pool) {
  ErrorCode code = ErrorCode::unreachable;
  std::string detail = ", but not as a Kiln service does";
  if (status == 401) code = ErrorCode::unauthorized;
  if (status == 403) code = ErrorCode::forbidden;
  if (status == 407) detail = ": the proxy wants a valid USER:PASSWORD@ in its URL";
  if (status == 413) {
    code = ErrorCode::too_large;
    detail = fmt::format(
        ": a proxy in front of the service refuses a request of {} bytes; let it "
        "take {} MiB (in nginx, with client_max_body_size)",
        call.body.size(), limits::request_bytes / limits::mib);
  }
  return {code, fmt::format("{} answered with HTTP {}{}{}", printable(to_string(pool.address())),
                            status, detail, advice_on(pool.proxy()))};
}

Attempt interpret(HttpReply reply, const HttpCall& call, const HttpPool& pool) {
  const bool succeeded = reply.status / 100 == 2;
  const bool as_asked =
      reply.is_binary || reply.body.empty() || call.media_type != protocol::media_type;
  if (succeeded && as_asked) return {std::move(reply.body)};

  const milliseconds pause = std::max<milliseconds>(reply.retry_after, 50ms);
  if (auto error = reply.is_binary ? decode<Error>(reply.body) : std::nullopt) {
    if (error->code == ErrorCode::busy) return {std::move(*error), true, pause};
    // 0.1.0 parses a body of the strict media type as JSON, so its message would mislead.
    if (call.is_strict && reply.version.empty() && reply.status == 400) {
      error->message = "the request has a field that the service does not know";
    }
    if (is_misunderstanding(*error)) {
      error->message += age_difference(release_number(reply.version));
    }
    return {std::move(*error)};
  }
  const Error error = foreign_error(reply.status, call, pool);
  if (contains(std::array{429U, 502U, 503U, 504U}, reply.status)) return {error, true, pause};
  return {error};
}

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
      misconfigured = {ErrorCode::bad_request, "the token has a character that no token can have"};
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

  Attempt try_once(HttpPool& pool, const HttpCall& call) const try {
    const auto connector = [&] { return connect(pool, call); };
    Watchdog watchdog{pool, [&] { return connect(pool, {.may_retry = false}); }};
    const auto on_silence = [&](Deadline end) { check_not_frozen(watchdog, pool, end); };
    HttpReply reply =
        pool.send(call, std::cref(connector), settings.reply_timeout, std::cref(on_silence));
    service_release.store(release_number(reply.version), std::memory_order_relaxed);
    if (reply.status == 413 && !reply.is_binary) note_refused_body(call.body.size());
    return interpret(std::move(reply), call, pool);
  } catch (const TransportError& error) {
    Attempt attempt{
        Error{ErrorCode::unreachable,
              fmt::format("cannot reach the service at {}: {}{}", printable(name_of(pool)),
                          error.what(), advice_on(pool.proxy()))}};
    attempt.is_outage = error.cause() != Cause::untrusted;
    if (error.cause() == Cause::down) attempt.pause = 50ms;
    return attempt;
  } catch (const Failure& failure) {
    return {failure.error()};
  }

  Attempt try_repeatedly(HttpPool& pool, const HttpCall& call) const {
    const unsigned retries = call.may_retry ? settings.retries.value_or(default_retries) : 0;
    WaitNotice notice;
    for (unsigned tries = 0;; ++tries) {
      Attempt attempt = try_once(pool, call);
      if (!attempt.pause || tries == retries) return attempt;
      const Deadline next = after(back_off(*attempt.pause, tries));
      notice.explain(printable(attempt.result.error().message) + "; trying again", next);
      std::this_thread::sleep_until(next);
    }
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
    return Error{ErrorCode::too_large, fmt::format("the request is larger than the limit of {} MiB",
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
