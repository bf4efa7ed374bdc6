#include "client/transport/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "core/base/text.hpp"
#include "core/net/certificates.hpp"

namespace kiln {
namespace {

using Cause = TransportError::Cause;
using Context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;
using Session = std::unique_ptr<SSL, decltype(&SSL_free)>;

std::string openssl_reason() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason ? reason : "unknown error";
}

Session make_session(const std::string& host, const std::string& ca_file) {
  ERR_clear_error();
  const Context context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (!context) throw TransportError{Cause::untrusted, "TLS: " + openssl_reason()};
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (ca_file.empty()) {
    trust_system_certificates(SSL_CTX_get_cert_store(context.get()));
  } else if (SSL_CTX_load_verify_file(context.get(), ca_file.c_str()) != 1) {
    throw TransportError{Cause::untrusted, fmt::format("cannot read certificates from {}: {}",
                                                       quote(ca_file), openssl_reason())};
  }

  Session session{SSL_new(context.get()), SSL_free};
  if (!session) throw std::bad_alloc{};
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) != 1) {
    SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (SSL_set1_host(session.get(), host.c_str()) != 1 ||
        SSL_set_tlsext_host_name(session.get(), host.c_str()) != 1) {
      throw TransportError{Cause::untrusted, "TLS: " + openssl_reason()};
    }
  }
  // OpenSSL's own socket layer would raise SIGPIPE, so it works on memory.
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return session;
}

class TlsStream final : public Stream {
 public:
  TlsStream(std::unique_ptr<Stream> socket, Session session, Deadline deadline)
      : socket_{std::move(socket)}, session_{std::move(session)} {
    if (drive([&] { return SSL_connect(session_.get()); }, deadline) == 0) throw closed();
  }

  void on_silence(OnSilence handler) override { socket_->on_silence(std::move(handler)); }

  void send(std::string_view head, std::string_view body, Deadline deadline) override {
    // A small request leaves as one record.
    const std::string_view start = body.substr(0, piece_bytes);
    write(fmt::format("{}{}", head, start), deadline);
    for (std::size_t at = start.size(); at < body.size(); at += piece_bytes) {
      write(body.substr(at, piece_bytes), deadline);
    }
  }

  std::size_t receive(std::span<char> buffer, Deadline deadline) override {
    const int size = static_cast<int>(std::min(buffer.size(), piece_bytes));
    return drive([&] { return SSL_read(session_.get(), buffer.data(), size); }, deadline);
  }

  bool is_reusable() const override {
    return SSL_has_pending(session_.get()) == 0 &&
           BIO_ctrl_pending(SSL_get_rbio(session_.get())) == 0 && socket_->is_reusable();
  }

 private:
  static constexpr std::size_t piece_bytes = 64 << 10;

  static TransportError closed() { return {Cause::down, "the connection was closed"}; }

  void write(std::string_view bytes, Deadline deadline) {
    const int size = static_cast<int>(bytes.size());
    if (drive([&] { return SSL_write(session_.get(), bytes.data(), size); }, deadline) == 0) {
      throw closed();
    }
  }

  /// Repeats an OpenSSL call, moving its bytes, until it gives a count. 0 if the peer has closed.
  template <class Call>
  int drive(Call call, Deadline deadline) {
    while (true) {
      ERR_clear_error();
      const int result = call();
      const int error = SSL_get_error(session_.get(), result);
      if (error == SSL_ERROR_ZERO_RETURN) return 0;
      if (error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ) throw failure();
      flush(deadline);
      if (result > 0) return result;
      const std::size_t count = socket_->receive(buffer_, deadline);
      if (count == 0) return 0;
      BIO_write(SSL_get_rbio(session_.get()), buffer_.data(), static_cast<int>(count));
    }
  }

  void flush(Deadline deadline) {
    BIO* out = SSL_get_wbio(session_.get());
    for (std::size_t count = 0; BIO_read_ex(out, buffer_.data(), buffer_.size(), &count) == 1;) {
      socket_->send({buffer_.data(), count}, {}, deadline);
    }
  }

  TransportError failure() const {
    if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
      return {
          Cause::untrusted,
          fmt::format("its certificate is refused: {} (KILN_CA_FILE names the authority to trust)",
                      X509_verify_cert_error_string(verdict))};
    }
    return {SSL_is_init_finished(session_.get()) ? Cause::down : Cause::untrusted,
            "TLS failed: " + openssl_reason()};
  }

  std::unique_ptr<Stream> socket_;
  Session session_;
  std::array<char, piece_bytes> buffer_{};
};

}  // namespace

std::unique_ptr<Stream> secure(std::unique_ptr<Stream> socket, const std::string& host,
                               const std::string& ca_file, Deadline deadline) {
  return std::make_unique<TlsStream>(std::move(socket), make_session(host, ca_file), deadline);
}

}  // namespace kiln
