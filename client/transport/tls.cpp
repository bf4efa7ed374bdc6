#include "client/transport/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "core/base/text.hpp"
#include "core/net/tls/context.hpp"

namespace kiln {
namespace {

using Cause = TransportError::Cause;
using Ssl = std::unique_ptr<SSL, decltype(&SSL_free)>;

Ssl make_ssl(const std::string& host, const std::string& ca_file) {
  // Asynchronous calls go on while the process exits, so OpenSSL must not free its state then.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  const auto context = make_tls_client_context(ca_file);
  if (!context) {
    throw TransportError{Cause::untrusted, context.error().message,
                         "set KILN_CA_FILE to a PEM file, or unset it to trust the system's"};
  }
  Ssl ssl{SSL_new(context->get()), SSL_free};
  if (!ssl) throw std::bad_alloc{};
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl.get()), host.c_str()) != 1) {
    SSL_set_hostflags(ssl.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (SSL_set1_host(ssl.get(), host.c_str()) != 1 ||
        SSL_set_tlsext_host_name(ssl.get(), host.c_str()) != 1) {
      throw TransportError{Cause::untrusted, "TLS: " + take_tls_error()};
    }
  }
  // OpenSSL's own socket layer would raise SIGPIPE, so OpenSSL only gets memory buffers.
  SSL_set_bio(ssl.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return ssl;
}

const char* advice_on_certificate(long verdict) {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "use a host name from the certificate in KILN_SERVER";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "check this machine's clock, or have the certificate renewed";
    default:
      return "set KILN_CA_FILE to the certificate of the authority that signed it";
  }
}

class TlsStream final : public Stream {
 public:
  TlsStream(std::unique_ptr<Stream> socket, Ssl ssl, Deadline deadline)
      : socket_{std::move(socket)}, ssl_{std::move(ssl)} {
    if (drive([&] { return SSL_connect(ssl_.get()); }, deadline) == 0) throw closed();
  }

  void on_silence(OnSilence handler) override { socket_->on_silence(std::move(handler)); }

  void send(std::string_view head, std::string_view body, Deadline deadline) override {
    // A small request leaves as one record.
    const std::string_view start = body.substr(0, piece_bytes);
    write(std::string{head}.append(start), deadline);
    for (std::size_t at = start.size(); at < body.size(); at += piece_bytes) {
      write(body.substr(at, piece_bytes), deadline);
    }
  }

  std::size_t receive(std::span<char> buffer, Deadline deadline) override {
    const int size = static_cast<int>(std::min(buffer.size(), piece_bytes));
    return drive([&] { return SSL_read(ssl_.get(), buffer.data(), size); }, deadline);
  }

  bool is_reusable() const override {
    return SSL_has_pending(ssl_.get()) == 0 && BIO_ctrl_pending(SSL_get_rbio(ssl_.get())) == 0 &&
           socket_->is_reusable();
  }

 private:
  static constexpr std::size_t piece_bytes = 64 << 10;

  static TransportError closed() { return {Cause::down, "the connection was closed"}; }

  void write(std::string_view bytes, Deadline deadline) {
    const int size = static_cast<int>(bytes.size());
    if (drive([&] { return SSL_write(ssl_.get(), bytes.data(), size); }, deadline) == 0) {
      throw closed();
    }
  }

  /// Repeats an OpenSSL call, moving bytes between its buffers and the socket, until the call
  /// succeeds. Returns its result, or 0 if the peer has closed.
  template <class Call>
  int drive(Call call, Deadline deadline) {
    while (true) {
      ERR_clear_error();
      const int result = call();
      const int error = SSL_get_error(ssl_.get(), result);
      if (error == SSL_ERROR_ZERO_RETURN) return 0;
      if (error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ) throw failure();
      flush(deadline);
      if (result > 0) return result;
      const std::size_t count = socket_->receive(buffer_, deadline);
      if (count == 0) return 0;
      BIO_write(SSL_get_rbio(ssl_.get()), buffer_.data(), static_cast<int>(count));
    }
  }

  void flush(Deadline deadline) {
    BIO* out = SSL_get_wbio(ssl_.get());
    for (std::size_t count = 0; BIO_read_ex(out, buffer_.data(), buffer_.size(), &count) == 1;) {
      socket_->send({buffer_.data(), count}, {}, deadline);
    }
  }

  TransportError failure() const {
    if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
      return {Cause::untrusted,
              fmt::format("its certificate is refused: {}", X509_verify_cert_error_string(verdict)),
              advice_on_certificate(verdict)};
    }
    return {SSL_is_init_finished(ssl_.get()) ? Cause::down : Cause::untrusted,
            "TLS failed: " + take_tls_error()};
  }

  std::unique_ptr<Stream> socket_;
  Ssl ssl_;
  std::array<char, piece_bytes> buffer_{};
};

}  // namespace

std::unique_ptr<Stream> start_tls(std::unique_ptr<Stream> socket, const std::string& host,
                                  const std::string& ca_file, Deadline deadline) try {
  return std::make_unique<TlsStream>(std::move(socket), make_ssl(host, ca_file), deadline);
} catch (const TransportError& error) {
  if (!error.advice().empty() || error.cause() == Cause::overdue) throw;
  throw TransportError{error.cause(), error.what(),
                       "if the port has no TLS, write its address with http://"};
}

}  // namespace kiln
