#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>

#include "service/resolve/lookup.hpp"
#include "service/resolve/served.hpp"
#include "service/resolve/store_writer.hpp"
#include "service/schedule/jobs.hpp"

namespace kiln {

/// Stands for a whole request of one tenant, its files included, under one list of toolkits.
using RequestDigest = Digest<struct OfRequest>;

/// The one way that compiles and links take: memory, the store, the fleet, and then a job.
class Resolver {
 public:
  using Plan = Result<std::variant<Task, protocol::Need>>;

  /// A compile or link, as far as the way is the same.
  struct Inquiry {
    Tenant tenant;
    std::optional<RequestDigest> digest;  ///< Unset: never answered from memory.
    protocol::Envelope envelope;
    std::vector<Handle> inputs;
    /// Whether planning takes long or writes to the store, and so must keep off the disk threads.
    bool is_slow_to_plan = false;
    /// May block on the store, and is called again once that has more.
    std::function<Plan(const std::shared_ptr<const RequestBlobs>&)> plan;
    /// Hears of the result before the caller does. Must not block.
    std::function<void(const Task&, const Outcome&)> on_result;
  };

  /// How long an answer is repeated from memory, where the store does not see that it is in use.
  static constexpr std::chrono::seconds memory_span{10};
  static constexpr std::size_t memory_bytes = 16 * limits::mib;

  /// `fleet` may be null. All must outlive this.
  Resolver(Jobs& jobs, Store& store, Fleet* fleet, Activity& activity, ReplyProducts& products,
           boost::asio::thread_pool& disk)
      : jobs_{jobs},
        store_{store},
        fleet_{fleet},
        activity_{activity},
        products_{products},
        disk_{disk} {}

  boost::asio::thread_pool& upload_threads() { return writer_.threads(); }

  /// The answer to an equal request of the last few seconds.
  boost::asio::awaitable<std::optional<Served>> recall(const Inquiry& inquiry, BodyMemory& memory);

  boost::asio::awaitable<Result<Served>> resolve(Inquiry inquiry, BodyMemory& memory);
  /// The part of `resolve` that runs no job: plans, looks up and stores the envelope's blobs.
  /// `task` is set if the plan got that far.
  boost::asio::awaitable<Result<Lookup>> search(Inquiry& inquiry, std::optional<Task>& task);

 private:
  using Blobs = std::shared_ptr<RequestBlobs>;

  boost::asio::awaitable<Result<Lookup>> search_store(Inquiry& inquiry, Blobs blobs,
                                                      std::optional<Task>& task);
  Result<Lookup> search_fleet(const Inquiry& inquiry, const Blobs& blobs,
                              std::optional<Task>& task);
  /// Empty if the result left the store while the reply waited for room.
  boost::asio::awaitable<std::optional<Result<Served>>> try_resolve(Inquiry& inquiry,
                                                                    BodyMemory& memory);
  /// Empty in the same case, and for a null `output`. `tier` is unset after the caller's own job.
  boost::asio::awaitable<std::optional<Served>> serve(const Inquiry& inquiry,
                                                      std::shared_ptr<const JobOutput> output,
                                                      std::optional<Tier> tier, BodyMemory& memory);
  void count_hit(Tier tier, std::uint32_t milliseconds, const protocol::Envelope& envelope);

  Jobs& jobs_;
  Store& store_;
  Fleet* fleet_;
  Activity& activity_;
  ReplyProducts& products_;
  boost::asio::thread_pool& disk_;
  StoreWriter writer_{store_, fleet_};
  LruCache<RequestDigest, std::shared_ptr<const JobOutput>> recent_{memory_bytes, memory_span};
};

}  // namespace kiln
