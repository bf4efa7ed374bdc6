#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>

#include "service/jobs.hpp"
#include "service/lookup.hpp"

namespace kiln {

/// Stands for a whole request of one tenant, its files included, under one list of toolkits.
using RequestDigest = Digest<struct OfRequest>;

/// The one way that compiles and links take: memory, then the store, then a job.
class Resolver {
 public:
  using Plan = Result<std::variant<Task, protocol::Need>>;

  /// How long an answer is repeated from memory. The store spares what it handed out for longer
  /// than this, so the handles in it stay good.
  static constexpr std::chrono::seconds memory_span{10};
  static constexpr std::size_t memory_bytes = 16 * limits::mib;

  /// The references must outlive this.
  Resolver(Jobs& jobs, Store& store, Activity& activity, boost::asio::thread_pool& disk)
      : jobs_{jobs}, store_{store}, activity_{activity}, disk_{disk} {}

  /// The answer to an equal request of the last few seconds. Never blocks.
  std::optional<protocol::Answer> recall(const RequestDigest& request,
                                         const protocol::Envelope& envelope);

  /// Stores the envelope's blobs and calls `plan`, both on a disk thread, and sees the task
  /// through.
  boost::asio::awaitable<Result<protocol::Reply>> resolve(Tenant tenant,
                                                          std::optional<RequestDigest> request,
                                                          protocol::Envelope envelope,
                                                          std::function<Plan()> plan);

 private:
  void count_hit(const Hit& hit, const protocol::Envelope& envelope);
  Result<protocol::Reply> reply_with(const std::shared_ptr<const JobOutput>& output, bool cached,
                                     const std::optional<RequestDigest>& request,
                                     const protocol::Envelope& envelope);

  Jobs& jobs_;
  Store& store_;
  Activity& activity_;
  boost::asio::thread_pool& disk_;
  LruCache<RequestDigest, std::shared_ptr<const JobOutput>> recent_{memory_bytes, memory_span};
};

/// Blocks on the disk.
Result<void> store_blobs(Store& store, const Tenant& tenant, std::vector<std::string> blobs);

}  // namespace kiln
