#include "client/transport/attempt.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Scheme = ServerAddress::Scheme;

constexpr std::string_view advice_on_token =
    "set KILN_TOKEN to a token from the service's operator";

constexpr std::string_view advice_on_address =
    "check that KILN_SERVER is the address that kilnd printed";

/// For a peer that does not understand the request, or does not reply in HTTP.
std::string advice_on_peer(const ServerAddress& address) {
  return fmt::format("{}{}",
                     address.scheme == Scheme::http
                         ? "if the port has TLS, write its address with https://, or else "
                         : "",
                     advice_on_address);
}

bool lacks_route(const Error& error) {
  return error.code == ErrorCode::not_found && error.message.starts_with("there is no route");
}

/// Whether the service may have refused for not knowing a field or a route.
bool is_misunderstanding(const Error& error) {
  return error.code == ErrorCode::bad_request || lacks_route(error);
}

bool is_gateway_failure(unsigned status) {
  return contains(std::array{429U, 502U, 503U, 504U}, status);
}

/// For a reply that comes from a proxy, or from a server that is not Kiln.
Error foreign_error(unsigned status, const HttpCall& call, const HttpPool& pool) {
  ErrorCode code = ErrorCode::unreachable;
  std::string detail = ", but not as a Kiln service does; ";
  if (status == 401 || status == 403) {
    code = status == 401 ? ErrorCode::unauthorized : ErrorCode::forbidden;
    detail += fmt::format("check KILN_SERVER, or {}", advice_on_token);
  } else if (is_gateway_failure(status)) {
    detail += "check that kilnd runs behind the proxy there, or try again later";
  } else {
    // A server for https refuses plain HTTP with 400, or redirects it.
    detail += status <= 400 && status >= 300 ? advice_on_peer(pool.address()) : advice_on_address;
  }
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

}  // namespace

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
    if (lacks_route(*error) && !pool.address().prefix.empty() &&
        error->message.find("address") == std::string::npos) {
      error->message += fmt::format("; {}", advice_on_address);
    }
    if (error->code == ErrorCode::unauthorized &&
        error->message.find("KILN_TOKEN") == std::string::npos) {
      error->message += fmt::format("; {}", advice_on_token);
    }
    return {std::move(*error)};
  }
  const Error error = foreign_error(reply.status, call, pool);
  if (is_gateway_failure(reply.status)) return {error, true, pause};
  return {error};
}

std::string advice_on(const TransportError& error, Stage stage, const HttpPool& pool) {
  using enum TransportError::Cause;
  if (!error.advice().empty()) return error.advice();
  if (stage == Stage::connecting && pool.proxy()) return "check KILN_SERVER and the proxy";
  if (error.cause() == timeout || error.cause() == overdue) {
    return stage == Stage::connecting
               ? "check KILN_SERVER and any firewall, or raise connect_timeout in ClientSettings"
               : "restart kilnd, or set KILN_FALLBACK=local to use a private service meanwhile";
  }
  // A port with TLS closes the connection at a plain request.
  const bool may_need_tls = stage == Stage::first_request && pool.address().scheme == Scheme::http;
  if (error.cause() == untrusted || may_need_tls) return advice_on_peer(pool.address());
  return stage == Stage::connecting
             ? "start kilnd there, or change KILN_SERVER, or unset it to use a private service"
             : "see the log of kilnd, and try again";
}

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

}  // namespace kiln
