#include "core/net/tls/context.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <system_error>

#include "core/base/text.hpp"

namespace kiln {
namespace {

void trust_system_certificates(X509_STORE* store) {
  X509_STORE_set_default_paths(store);
  if (std::getenv("SSL_CERT_FILE") || std::getenv("SSL_CERT_DIR")) return;
  // A statically linked OpenSSL knows only the directories of the machine that built it.
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem",
                             "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (X509_STORE_load_file(store, bundle) == 1) return;
  }
}

Error unusable(const std::string& file, std::string_view role, std::string_view content) {
  return {ErrorCode::bad_option, fmt::format("cannot use {} as {}: {}; name a PEM file with {}",
                                             quote(file), role, take_tls_error(), content)};
}

}  // namespace

Result<TlsContext> make_tls_client_context(const std::string& ca_file) {
  ERR_clear_error();
  TlsContext context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (!context) return Error{.message = "TLS: " + take_tls_error()};
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (ca_file.empty()) {
    trust_system_certificates(SSL_CTX_get_cert_store(context.get()));
    ERR_clear_error();
  } else if (SSL_CTX_load_verify_file(context.get(), ca_file.c_str()) != 1) {
    return unusable(ca_file, "trusted certificates", "the authority's certificate");
  }
  return context;
}

Result<void> use_tls_certificate(SSL_CTX* context, const std::string& certificate_file,
                                 const std::string& key_file) {
  ERR_clear_error();
  // OpenSSL would otherwise ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1) {
    return unusable(certificate_file, "the TLS certificate", "the certificate's chain");
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    return unusable(key_file, "the TLS key", "the certificate's key, unencrypted");
  }
  if (SSL_CTX_check_private_key(context) == 1) return {};
  return Error{ErrorCode::bad_option,
               fmt::format("{} is not the key of {}", quote(key_file), quote(certificate_file))};
}

std::string take_tls_error(const std::string& if_unknown) {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = error == 0 ? nullptr : ERR_reason_error_string(error);
  return reason ? reason : if_unknown;
}

}  // namespace kiln
