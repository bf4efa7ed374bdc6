#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "kiln/requirements.hpp"

namespace kiln {

/// Ends calls from another thread. Copies share their state. Safe to share between threads.
class Cancellation {
 public:
  Cancellation();
  // A move copies, so that no object is left without a state.
  Cancellation(const Cancellation&) = default;
  Cancellation& operator=(const Cancellation&) = default;

  /// Ends the calls under way, and all later ones. It does not wait for them, and may be called
  /// from a signal handler.
  void cancel() const noexcept;
  bool is_cancelled() const noexcept;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// When a call gives up, with the error `timed_out` or `cancelled`. See `Client::with`.
struct CallOptions {
  /// Counts from the start of each call, or from the submission of an asynchronous one.
  std::optional<std::chrono::milliseconds> timeout{};
  std::optional<std::chrono::steady_clock::time_point> deadline{};
  std::optional<Cancellation> cancellation{};
};

}  // namespace kiln
