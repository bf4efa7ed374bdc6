#include "cache/shared/valkey/tls.hpp"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "core/base/files.hpp"
#include "core/base/try.hpp"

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

Result<TlsContext> load_context(const ValkeySettings& settings) {
  auto context = make_tls_client_context(settings.ca_file);
  if (!context || settings.certificate_file.empty()) return context;
  KILN_TRY(use_tls_certificate(context->get(), settings.certificate_file, settings.key_file));
  return context;
}

}  // namespace

ValkeyTls::ValkeyTls(const ValkeySettings& settings)
    : settings_{settings},
      loaded_files_{digest_of_files()},
      context_{load_context(settings).value()} {}

void ValkeyTls::reload() {
  const BlobDigest files = digest_of_files();
  if (std::exchange(loaded_files_, files) == files) return;
  if (const auto context = load_context(settings_)) {
    const std::scoped_lock lock{mutex_};
    context_ = *context;
  } else if (settings_.report) {
    settings_.report("the shared tier keeps its old certificates: " + context.error().message);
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

bool ValkeyTls::certificate_matches(BIO* session, const std::string& host) const {
  X509* certificate = SSL_get0_peer_certificate(session_of(session));
  const auto is_for = [&](const std::string& name) {
    return is_ip_address(name)
               ? X509_check_ip_asc(certificate, name.c_str(), 0) == 1
               : X509_check_host(certificate, name.data(), name.size(), 0, nullptr) == 1;
  };
  return certificate &&
         (is_for(host) || std::ranges::any_of(settings_.address.hosts, is_for, &HostPort::host));
}

// Modification times would not do: Kubernetes swaps a link, and other tools keep a file's time.
BlobDigest ValkeyTls::digest_of_files() const {
  std::string contents;
  for (const std::string& path :
       {settings_.ca_file, settings_.certificate_file, settings_.key_file}) {
    if (path.empty()) continue;
    if (const auto bytes = read_file(path)) contents += *bytes;
  }
  return digest_of(contents);
}

bool lacks_client_certificate(BIO* stream) {
  SSL* session = session_of(stream);
  // A server lists its signature algorithms only in a request for a certificate.
  return session && !SSL_get_certificate(session) &&
         SSL_get_sigalgs(session, -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
}

}  // namespace kiln
