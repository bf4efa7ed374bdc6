#include "client/transport/http_pool.hpp"

#include "client/transport/user_agent.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr std::array verbs{"GET ", "POST ", "PUT ", "DELETE "};  // In the order of `Method`.

/// Without the scheme's default port, since virtual hosts are matched by this text.
std::string authority_of(const ServerAddress& address) {
  const std::string text = to_string(address.host);
  const std::uint16_t default_port = address.scheme == ServerAddress::Scheme::https ? 443 : 80;
  return address.host.port == default_port ? text.substr(0, text.rfind(':')) : text;
}

}  // namespace

HttpPool::HttpPool(ServerAddress address, std::string_view fields, std::optional<Proxy> proxy)
    : address_{std::move(address)},
      proxy_{std::move(proxy)},
      target_start_{address_.prefix},
      fixed_fields_{fmt::format(" HTTP/1.1\r\nHost: {}\r\n{}{}", authority_of(address_),
                                user_agent_field(), fields)} {
  if (proxy_ && address_.scheme == ServerAddress::Scheme::http) {  // Plain HTTP gets no tunnel.
    target_start_ = fmt::format("http://{}{}", authority_of(address_), address_.prefix);
    fixed_fields_ += proxy_->credentials;
  }
}

HttpPool::~HttpPool() {
  for (auto& slot : idle_) delete slot.load();
}

HttpReply HttpPool::send(const HttpCall& call, const Connect& connect,
                         std::chrono::milliseconds timeout, const Stream::OnSilence& on_silence) {
  const std::string head = head_of(call);
  const auto send_over = [&](std::unique_ptr<Stream> stream) {
    stream->on_silence(on_silence);
    HttpReply reply = send_request(*stream, head, call.body, after(timeout));
    stream->on_silence({});
    if (reply.keep_alive) keep(std::move(stream));
    return reply;
  };
  if (auto kept = take()) {
    try {
      return send_over(std::move(kept));
    } catch (const TransportError& error) {
      // The service may have closed the connection since the last call. Every call is safe to
      // repeat.
      if (error.cause() != TransportError::Cause::down) throw;
    }
  }
  return send_over(connect());
}

std::string HttpPool::head_of(const HttpCall& call) const {
  std::string head =
      fmt::format("{}{}{}{}Accept: {}", verbs.at(static_cast<std::size_t>(call.method)),
                  target_start_, call.target, fixed_fields_, call.media_type);
  // Errors are always wanted in the binary encoding.
  if (call.media_type != protocol::media_type) {
    head += fmt::format(", {};q=0.1", protocol::media_type);
  }
  if (call.method != Method::get) {
    head += fmt::format("\r\nContent-Type: {}\r\nContent-Length: {}",
                        call.is_strict ? protocol::strict_media_type : call.media_type,
                        call.body.size());
  }
  head += "\r\n\r\n";
  return head;
}

std::unique_ptr<Stream> HttpPool::take() {
  for (auto& slot : idle_) {
    if (!slot.load(std::memory_order_relaxed)) continue;
    std::unique_ptr<Stream> stream{slot.exchange(nullptr)};
    if (stream && stream->is_reusable()) return stream;
  }
  return nullptr;
}

void HttpPool::keep(std::unique_ptr<Stream> stream) {
  // Whatever a slot held moves on to the next, so the connection used last is used first.
  for (auto& slot : idle_) {
    stream.reset(slot.exchange(stream.release()));
    if (!stream) return;
  }
}

}  // namespace kiln
