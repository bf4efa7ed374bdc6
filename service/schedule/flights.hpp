#pragma once

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/protocol/outcome.hpp"

namespace kiln {

using FlightKey = Digest<struct OfFlight>;

/// What the job of a flight gives all who wait for it.
struct Landing {
  Result<std::shared_ptr<const JobOutput>> output;
  bool ran_job = false;  ///< False if the result turned out to be stored by then.
};

/// Lets equal requests that overlap in time share one job. Safe to share between threads.
class Flights {
 public:
  class Flight;
  using Handle = std::shared_ptr<Flight>;
  /// Sees to it that the flight is landed, now or later and on any thread.
  using Launch = std::function<void(const Handle&)>;

  /// Waits for the flight with this key, and launches it if there is none. `ran_job` is true only
  /// for the caller who launched it. Throws if the caller is cancelled.
  boost::asio::awaitable<Landing> join(FlightKey key, Launch launch);
  void land(const Handle& flight, Landing landing);

  /// False once nobody has waited for the flight for a grace period, in which a client that lost
  /// its connection can come back. From then on nobody can join it.
  bool is_wanted(const Handle& flight);

 private:
  void forget(const Handle& flight);

  std::mutex mutex_;  // Also guards the flights themselves.
  std::unordered_map<FlightKey, Handle> flights_;
};

}  // namespace kiln
