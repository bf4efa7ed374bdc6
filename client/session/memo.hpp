#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_set>

#include "client/headers/snapshot.hpp"
#include "core/base/lru_cache.hpp"
#include "kiln/artifact.hpp"

namespace kiln {

/// The recent answers of one client, so that a repeat needs no service. An answer is repeated only
/// while the disk still looks as it did. Safe to share between threads.
class Memo {
 public:
  struct Entry {
    Artifact artifact;
    Evidence evidence;
  };

  /// The answer under `key`, or else what `ask` gives. Of the threads that come with one key at
  /// one time, one asks and the rest wait for it.
  Result<Artifact> answer(const std::string& key, const std::function<Result<Entry>()>& ask);
  void forget(const std::string& key) { entries_.erase(key); }

 private:
  std::optional<Artifact> recall(const std::string& key);
  /// True at once if nobody is asking for the key. Otherwise false, once they are done.
  bool take_turn(const std::string& key);
  void end_turn(const std::string& key);

  // Short enough that a service with a new toolkit is noticed, and sees which results are in use.
  LruCache<std::string, std::shared_ptr<const Entry>> entries_{32 * limits::mib,
                                                               std::chrono::minutes{1}};
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::unordered_set<std::string> being_asked_;
};

}  // namespace kiln
