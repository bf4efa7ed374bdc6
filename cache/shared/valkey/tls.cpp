#include "cache/shared/valkey/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/net/certificates.hpp"

namespace kiln {
namespace {

/// Null for a plain socket.
SSL* session_of(BIO* stream) {
  SSL* session = nullptr;
  if (BIO_method_type(stream) == BIO_TYPE_SSL) BIO_get_ssl(stream, &session);
  return session;
}

bool is_ip_address(const std::string& host) {
  const std::unique_ptr<ASN1_OCTET_STRING, decltype(&ASN1_OCTET_STRING_free)> address{
      a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free};
  return address != nullptr;
}

void require(int status, std::string_view what, const std::string& file) {
  if (status == 1) return;
  throw Failure{{ErrorCode::bad_option,
                 fmt::format("cannot read {} from {}: {}", what, quote(file), take_tls_error())}};
}

std::shared_ptr<SSL_CTX> load_context(const ValkeySettings& settings) {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> owner{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  SSL_CTX* context = owner.get();
  if (!context) throw std::bad_alloc{};
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (settings.ca_file.empty()) {
    trust_system_certificates(SSL_CTX_get_cert_store(context));
    ERR_clear_error();
  } else {
    require(SSL_CTX_load_verify_file(context, settings.ca_file.c_str()), "certificates",
            settings.ca_file);
  }
  if (settings.certificate_file.empty()) return owner;

  // An encrypted key is an error, not a question on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  require(SSL_CTX_use_certificate_chain_file(context, settings.certificate_file.c_str()),
          "a certificate", settings.certificate_file);
  require(SSL_CTX_use_PrivateKey_file(context, settings.key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
              SSL_CTX_check_private_key(context) == 1,
          "the certificate's key", settings.key_file);
  return owner;
}

}  // namespace

ValkeyTls::ValkeyTls(const ValkeySettings& settings)
    : settings_{settings}, loaded_files_{digest_of_files()}, context_{load_context(settings)} {}

void ValkeyTls::reload() {
  const BlobDigest files = digest_of_files();
  if (std::exchange(loaded_files_, files) == files) return;
  try {
    auto context = load_context(settings_);
    const std::scoped_lock lock{mutex_};
    context_ = std::move(context);
  } catch (const Failure& failure) {
    if (!settings_.report) return;
    settings_.report("the shared tier keeps its old certificates: " + failure.error().message);
  }
}

BIO* ValkeyTls::new_session(const std::string& host) const {
  const std::scoped_lock lock{mutex_};
  BIO* session = BIO_new_ssl(context_.get(), 1);
  if (!session) throw std::bad_alloc{};
  // Some proxies route by the server name.
  if (!is_ip_address(host)) SSL_set_tlsext_host_name(session_of(session), host.c_str());
  return session;
}

bool ValkeyTls::is_peer_named_right(BIO* session, const std::string& host) const {
  X509* certificate = SSL_get0_peer_certificate(session_of(session));
  const auto is_for = [&](const std::string& name) {
    return is_ip_address(name)
               ? X509_check_ip_asc(certificate, name.c_str(), 0) == 1
               : X509_check_host(certificate, name.data(), name.size(), 0, nullptr) == 1;
  };
  return certificate &&
         (is_for(host) || std::ranges::any_of(settings_.address.hosts, is_for, &HostPort::host));
}

// By content, since Kubernetes swaps a link and other tools keep a file's time.
BlobDigest ValkeyTls::digest_of_files() const {
  std::string contents;
  for (const std::string& path :
       {settings_.ca_file, settings_.certificate_file, settings_.key_file}) {
    if (path.empty()) continue;
    if (const auto bytes = read_file(path)) contents += *bytes;
  }
  return digest_of(contents);
}

std::string take_tls_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = error == 0 ? nullptr : ERR_reason_error_string(error);
  return reason ? reason : "";
}

bool lacks_client_certificate(BIO* stream) {
  SSL* session = session_of(stream);
  // A server lists its signature algorithms only in a request for a certificate.
  return session && !SSL_get_certificate(session) &&
         SSL_get_sigalgs(session, -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
}

}  // namespace kiln
