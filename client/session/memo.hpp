#pragma once

#include <functional>
#include <memory>
#include <string>

#include "client/headers/snapshot.hpp"
#include "client/session/turns.hpp"
#include "core/base/lru_cache.hpp"
#include "kiln/artifact.hpp"

namespace kiln {

/// A client's recent answers, so that a repeat needs no service. An answer is
/// repeated only while its headers on disk are unchanged. Safe to share between threads.
class Memo {
 public:
  struct Entry {
    Artifact artifact;
    Evidence evidence;
  };

  /// The lifetime is short, so that a new toolkit is noticed and the service sees what is in use.
  explicit Memo(std::size_t capacity_bytes = 32 * limits::mib,
                std::chrono::seconds lifetime = std::chrono::minutes{1})
      : entries_{capacity_bytes, lifetime} {}

  /// The answer under `key`, or else what `ask` gives. Threads with the same key wait for the first
  /// one, and ask for themselves only if its answer cannot be repeated.
  Result<Artifact> answer(const std::string& key, const std::function<Result<Entry>()>& ask);
  void forget(const std::string& key) { entries_.erase(key); }

 private:
  std::optional<Artifact> recall(const std::string& key);

  LruCache<std::string, std::shared_ptr<const Entry>> entries_;
  Turns<std::string> asking_;
};

}  // namespace kiln
