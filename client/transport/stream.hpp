#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kiln {

using Deadline = std::chrono::steady_clock::time_point;

/// Why bytes did not get through. `Connection` catches it and returns an `Error`.
class TransportError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    down,       ///< Nothing answers, or the connection broke. Another try may work.
    timeout,    ///< The peer did not accept a connection in time, or is frozen.
    overdue,    ///< The deadline of a `send` or a `receive` passed.
    untrusted,  ///< The peer is not who, or what, it should be.
  };

  /// `advice` is the next step, for the end of a message. Empty if only the caller can tell it.
  TransportError(Cause cause, const std::string& reason, std::string advice = {})
      : std::runtime_error{reason}, cause_{cause}, advice_{std::move(advice)} {}
  Cause cause() const { return cause_; }
  const std::string& advice() const { return advice_; }

 private:
  Cause cause_;
  std::string advice_;
};

/// A connection for one thread at a time. Its calls raise no signal. They throw `TransportError`,
/// or `Failure` if the thread's call has to end (see `CallScope`).
class Stream {
 public:
  /// Gets the deadline of the call that is waiting, and may throw to end it.
  using OnSilence = std::function<void(Deadline)>;
  static constexpr std::chrono::seconds silence{2};

  virtual ~Stream() = default;

  /// From now on, `handler` is called whenever no byte has moved for `silence`. It may be empty.
  virtual void on_silence(OnSilence handler) = 0;

  virtual void send(std::string_view head, std::string_view body, Deadline deadline) = 0;
  /// Waits for at least one byte. 0 means that the peer has closed.
  virtual std::size_t receive(std::span<char> buffer, Deadline deadline) = 0;
  /// Whether the stream can take another request: it was not inherited through `fork`, and no
  /// stray bytes have arrived that would be taken for the reply.
  virtual bool is_reusable() const = 0;
};

}  // namespace kiln
