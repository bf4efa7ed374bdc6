#include "cache/shared/valkey/connection.hpp"

#include <openssl/bio.h>
#include <openssl/err.h>
#include <poll.h>

namespace kiln {
namespace {

constexpr int timeouts_per_call = 10;
constexpr std::size_t piece_bytes = 64 << 10;
/// Room for all files of one job, plus the overhead of `resp::Value`.
constexpr std::size_t reply_memory = limits::job_bytes + 64 * limits::mib;

std::string cause_in_errno() {
  return errno == ETIMEDOUT ? "no answer in time" : errno_text();
}

/// A server that has sent nothing may speak the other of the two protocols: a plain one waits for
/// the rest of a TLS greeting, and one with TLS hangs up on a plain command.
bool has_sent_nothing(BIO* stream) {
  return BIO_number_read(BIO_find_type(stream, BIO_TYPE_SOCKET)) == 0;
}

bool is_tls(BIO* stream) {
  return BIO_method_type(stream) == BIO_TYPE_SSL;
}

std::string cause_of_silence(BIO* stream) {
  std::string cause = cause_in_errno();
  if (is_tls(stream) && has_sent_nothing(stream)) {
    cause += "; for a port without TLS, write valkey://";
  }
  return cause;
}

std::string cause_of_failure(BIO* stream) {
  std::string cause = take_tls_error(errno == 0 ? "the connection was closed" : errno_text());
  if (cause == "certificate verify failed") {
    cause += "; --shared-ca names the authority to trust";
  } else if (lacks_client_certificate(stream)) {
    cause += "; it asks for a client certificate (--shared-cert and --shared-key)";
  } else if (!is_tls(stream) && has_sent_nothing(stream)) {
    cause += "; for a port with TLS, write valkeys://";
  }
  return cause;
}

}  // namespace

void ValkeyConnection::FreeStream::operator()(BIO* stream) const noexcept {
  BIO_free_all(stream);
  ERR_clear_error();  // The TLS shutdown fails if the server is gone.
}

template <class Call>
std::size_t ValkeyConnection::complete(Call call) {
  while (true) {
    ERR_clear_error();
    errno = 0;
    if (const auto count = call(stream_.get()); count > 0) return count;
    if (!BIO_should_retry(stream_.get())) resp::fail(cause_of_failure(stream_.get()));
    const short event = BIO_should_write(stream_.get()) ? POLLOUT : POLLIN;
    const auto end = std::min(Clock::now() + timeout_, deadline_);
    if (!poll_until(socket_.get(), event, end)) resp::fail(cause_of_silence(stream_.get()));
  }
}

ValkeyConnection::ValkeyConnection(const std::string& host, const TcpAddress& address,
                                   const ValkeyTls* tls, std::chrono::milliseconds timeout)
    : timeout_{timeout}, deadline_{opened_ + timeouts_per_call * timeout}, buffer_(piece_bytes) {
  socket_ = connect_tcp(address, opened_ + timeout);
  if (!socket_) resp::fail(cause_in_errno() + "; check --shared, and that the server runs");
  stream_.reset(BIO_new_socket(socket_.get(), BIO_NOCLOSE));
  if (!stream_) throw std::bad_alloc{};
  if (!tls) return;

  BIO* session = tls->new_session(host);
  stream_.reset(BIO_push(session, stream_.release()));
  complete([](BIO* stream) { return BIO_do_handshake(stream); });
  if (!tls->certificate_matches(session, host)) {
    resp::fail(
        "certificate verify failed: it is for another host; "
        "name the certificate's host in --shared");
  }
}

std::vector<resp::Value> ValkeyConnection::exchange(const resp::Pipeline& commands) {
  deadline_ = Clock::now() + timeouts_per_call * timeout_;
  for (std::string_view rest = commands.bytes(); !rest.empty();) {
    const int size = static_cast<int>(std::min(rest.size(), limits::mib));
    rest.remove_prefix(complete([&](BIO* stream) { return BIO_write(stream, rest.data(), size); }));
  }
  const auto receive = [&] {
    const auto read = [&](BIO* stream) { return BIO_read(stream, buffer_.data(), piece_bytes); };
    return std::string_view{buffer_.data(), complete(read)};
  };
  return resp::read_replies(receive, commands.size(), reply_memory);
}

bool ValkeyConnection::is_idle() const {
  return !poll_until(socket_.get(), POLLIN, Clock::now());
}

}  // namespace kiln
