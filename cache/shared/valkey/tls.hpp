#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "cache/shared/valkey/settings.hpp"
#include "core/base/digest.hpp"

struct bio_st;
struct ssl_ctx_st;

namespace kiln {

/// The certificates for `valkeys://`, as their files last had them whole. Safe to share between
/// threads, though only one may `reload`.
class ValkeyTls {
 public:
  /// Throws `Failure` if a file cannot be used. `settings` must outlive this.
  explicit ValkeyTls(const ValkeySettings& settings);

  /// Takes the files again if they have changed. If they cannot be used, as between the writes of a
  /// certificate and its key, it reports that once and keeps the old ones.
  void reload();

  /// The client's end of a new session, for the caller to own and to put on top of a socket.
  bio_st* new_session(const std::string& host) const;
  /// Whether the session's certificate is for `host`, or for a host of the configured address:
  /// clusters and Sentinels give IP addresses, which certificates seldom list.
  bool is_peer_named_right(bio_st* session, const std::string& host) const;

 private:
  BlobDigest digest_of_files() const;

  const ValkeySettings& settings_;
  BlobDigest loaded_files_;
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// Why the last OpenSSL call of this thread failed. Empty if OpenSSL does not say.
std::string take_tls_error();
/// Whether the server asked for a client certificate and got none. `stream` need not be TLS.
bool lacks_client_certificate(bio_st* stream);

}  // namespace kiln
