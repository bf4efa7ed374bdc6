#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>

#include "service/jobs.hpp"
#include "service/lookup.hpp"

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
    /// May block on the store, and is called again once that has more.
    std::function<Plan()> plan;
    /// Hears of the result before the caller does. Must not block.
    std::function<void(const Task&, const Outcome&)> on_result;
  };

  /// How long an answer is repeated from memory, where the store does not see that it is in use.
  static constexpr std::chrono::seconds memory_span{10};
  static constexpr std::size_t memory_bytes = 16 * limits::mib;

  /// `fleet` may be null. All must outlive this.
  Resolver(Jobs& jobs, Store& store, Fleet* fleet, Activity& activity,
           boost::asio::thread_pool& disk)
      : jobs_{jobs}, store_{store}, fleet_{fleet}, activity_{activity}, disk_{disk} {}

  /// The answer to an equal request of the last few seconds. Never blocks.
  std::optional<protocol::Answer> recall(const RequestDigest& request,
                                         const protocol::Envelope& envelope);

  boost::asio::awaitable<Result<protocol::Reply>> resolve(Inquiry inquiry);
  /// The part of `resolve` that runs no job: stores the envelope's blobs, plans and looks up.
  /// `task` is set if the plan got that far.
  boost::asio::awaitable<Result<Lookup>> search(Inquiry& inquiry, std::optional<Task>& task);

 private:
  Result<Lookup> search_fleet(const Inquiry& inquiry, std::optional<Task>& task);
  void count_hit(const Hit& hit, const protocol::Envelope& envelope);
  Result<protocol::Reply> reply_with(const Inquiry& inquiry, const Task& task,
                                     const std::shared_ptr<const JobOutput>& output, bool cached);

  Jobs& jobs_;
  Store& store_;
  Fleet* fleet_;
  Activity& activity_;
  boost::asio::thread_pool& disk_;
  LruCache<RequestDigest, std::shared_ptr<const JobOutput>> recent_{memory_bytes, memory_span};
};

}  // namespace kiln
