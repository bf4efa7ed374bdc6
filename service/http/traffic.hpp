#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

#include "kiln/error.hpp"
#include "service/http/shared_bodies.hpp"
#include "service/metrics/histogram.hpp"

namespace kiln::http {

/// How much of something all connections together hold. Safe to share between threads.
class Gauge {
 public:
  /// A part of the total, given back with this object.
  class Share {
   public:
    explicit Share(Gauge& gauge, std::size_t amount = 0) : gauge_{&gauge} { set(amount); }
    Share(Share&& other) noexcept
        : gauge_{other.gauge_}, amount_{std::exchange(other.amount_, 0)} {}
    ~Share() { set(0); }

    void set(std::size_t amount) {
      if (amount != amount_) gauge_->total_ += amount - std::exchange(amount_, amount);
    }

   private:
    Gauge* gauge_;
    std::size_t amount_ = 0;
  };

  std::size_t value() const { return total_; }

 private:
  std::atomic<std::size_t> total_ = 0;
};

/// What passes through the server.
struct Traffic {
  BodyMemory bodies;
  SharedBodies shared_bodies{bodies};
  Gauge connections;
  Gauge requests;  ///< From their head's arrival to their reply's last byte.
  /// By a route's path. The server adds them all before it starts.
  std::map<std::string_view, Histogram> latencies;
  std::array<Counter, std::numeric_limits<std::uint8_t>::max() + 1> errors;  ///< By `ErrorCode`.
  std::atomic<bool> stopping = false;
};

}  // namespace kiln::http
