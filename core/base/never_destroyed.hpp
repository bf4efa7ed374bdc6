#pragma once

#include <atomic>
#include <memory>

namespace kiln {

/// A global that is made at its first use and never destroyed, so it works in the host's own
/// constructors and exit handlers. Threads that race each make one, and all but one are dropped:
/// a lock could deadlock with the loader's, or stay held after a `fork`.
template <class T>
class NeverDestroyed {
 public:
  /// `make` gives a `unique_ptr`. A value that fails `is_current` is leaked and replaced.
  template <class Make, class Check>
  T& get(Make make, Check is_current) {
    T* present = value_.load();
    if (present && is_current(*present)) return *present;
    std::unique_ptr<T> made = make();
    return value_.compare_exchange_strong(present, made.get()) ? *made.release() : *present;
  }

  template <class Make>
  T& get(Make make) {
    return get(make, [](const T&) { return true; });
  }

 private:
  std::atomic<T*> value_ = nullptr;
};

}  // namespace kiln
