#include "core/net/certificates.hpp"

#include <openssl/x509_vfy.h>

#include <cstdlib>
#include <initializer_list>

namespace kiln {

void trust_system_certificates(X509_STORE* store) {
  X509_STORE_set_default_paths(store);
  if (std::getenv("SSL_CERT_FILE") || std::getenv("SSL_CERT_DIR")) return;
  // A statically linked OpenSSL knows only the directories of the machine that built it.
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem",
                             "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (X509_STORE_load_file(store, bundle) == 1) return;
  }
}

}  // namespace kiln
