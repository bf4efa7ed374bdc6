#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace kiln {

/// A map that keeps a value only while some caller holds it, so that concurrent callers with one
/// key share one value. Safe to share between threads. The map must outlive the values.
template <class Value>
class WeakMap {
 public:
  /// The key's value, which is made from `arguments` if there is none.
  template <class... Arguments>
  std::shared_ptr<Value> find_or_make(const std::string& key, Arguments&&... arguments) {
    const std::scoped_lock lock{mutex_};
    std::weak_ptr<Value>& slot = values_[key];
    if (auto value = slot.lock()) return value;
    const auto forget = [this, key](Value* value) {
      delete value;
      const std::scoped_lock forgetting{mutex_};
      const auto found = values_.find(key);
      if (found != values_.end() && found->second.expired()) values_.erase(found);
    };
    std::shared_ptr<Value> value{new Value{std::forward<Arguments>(arguments)...}, forget};
    slot = value;
    return value;
  }

 private:
  // Recursive, since a `shared_ptr` that cannot be allocated calls `forget` under the lock.
  std::recursive_mutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<Value>> values_;
};

}  // namespace kiln
