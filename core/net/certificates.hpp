#pragma once

struct x509_store_st;

namespace kiln {

/// Adds the certificate authorities that this machine trusts to an OpenSSL store.
void trust_system_certificates(x509_store_st* store);

}  // namespace kiln
