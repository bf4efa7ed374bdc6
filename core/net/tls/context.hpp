#pragma once

// The OpenSSL set-up that the client, the Valkey client and the HTTP server share.

#include <memory>
#include <string>

#include "kiln/result.hpp"

struct ssl_ctx_st;

namespace kiln {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

/// Speaks TLS 1.2 or later, and trusts the authorities in `ca_file`, or the system's if that is
/// empty. The caller must still check whom a server's certificate names.
Result<TlsContext> make_tls_client_context(const std::string& ca_file);

/// Loads the PEM chain that this side presents, and its key.
Result<void> use_tls_certificate(ssl_ctx_st* context, const std::string& certificate_file,
                                 const std::string& key_file);

/// Why this thread's last OpenSSL call failed. Clears OpenSSL's queue of errors.
std::string take_tls_error(const std::string& if_unknown = "unknown error");

}  // namespace kiln
