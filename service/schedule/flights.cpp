#include "service/schedule/flights.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/this_coro.hpp>
#include <set>

namespace kiln {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using Bell = asio::experimental::concurrent_channel<void(boost::system::error_code)>;

constexpr std::chrono::seconds grace_period{5};

}  // namespace

class Flights::Flight {
 public:
  FlightKey key;
  std::set<Bell*> waiters;
  Clock::time_point last_departure;
  Landing landing;
};

asio::awaitable<Landing> Flights::join(FlightKey key, Launch launch) {
  Bell bell{co_await asio::this_coro::executor, 1};
  Handle flight;
  bool is_first = false;
  {
    const std::scoped_lock lock{mutex_};
    Handle& slot = flights_[key];
    is_first = !slot;
    if (is_first) slot = std::make_shared<Flight>(Flight{.key = key});
    flight = slot;
    flight->waiters.insert(&bell);
  }
  const auto leave = [&](Bell* waiter) {
    const std::scoped_lock lock{mutex_};
    flight->waiters.erase(waiter);
    flight->last_departure = Clock::now();
  };
  const std::unique_ptr<Bell, decltype(leave)> seat{&bell, leave};

  if (is_first) launch(flight);
  if (const auto [cancelled] = co_await bell.async_receive(asio::as_tuple); cancelled) {
    throw boost::system::system_error{asio::error::operation_aborted};
  }
  co_return Landing{flight->landing.output, is_first && flight->landing.ran_job};
}

void Flights::land(const Handle& flight, Landing landing) {
  const std::scoped_lock lock{mutex_};
  flight->landing = std::move(landing);
  forget(flight);
  for (Bell* bell : flight->waiters) bell->try_send(boost::system::error_code{});
}

bool Flights::is_wanted(const Handle& flight) {
  const std::scoped_lock lock{mutex_};
  if (!flight->waiters.empty() || Clock::now() - flight->last_departure < grace_period) return true;
  forget(flight);
  return false;
}

void Flights::forget(const Handle& flight) {
  const auto entry = flights_.find(flight->key);
  if (entry != flights_.end() && entry->second == flight) flights_.erase(entry);
}

}  // namespace kiln
