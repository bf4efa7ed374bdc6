#pragma once

#include <mutex>
#include <string>

#include "cache/shared/valkey/settings.hpp"
#include "core/base/digest.hpp"
#include "core/net/tls/context.hpp"

struct bio_st;

namespace kiln {

/// The certificates for `valkeys://`, which may be rotated while the service runs. Safe to share
/// between threads, though only one thread may `reload`.
class ValkeyTls {
 public:
  /// Throws `Failure` if a file cannot be used. `settings` must outlive this.
  explicit ValkeyTls(const ValkeySettings& settings);

  /// Loads the files again if they have changed. If they cannot be used, as between the writes of a
  /// certificate and its key, reports that once and keeps the old certificates.
  void reload();

  /// The client's end of a new session, for the caller to own and to put on top of a socket.
  bio_st* new_session(const std::string& host) const;
  /// Whether the session's certificate is for `host`, or for a host of the configured address:
  /// clusters and Sentinels give IP addresses, which certificates seldom list.
  bool certificate_matches(bio_st* session, const std::string& host) const;

 private:
  BlobDigest digest_of_files() const;

  const ValkeySettings& settings_;
  BlobDigest loaded_files_;
  mutable std::mutex mutex_;
  TlsContext context_;
};

/// Whether the server asked for a client certificate and got none. `stream` need not be TLS.
bool lacks_client_certificate(bio_st* stream);

}  // namespace kiln
