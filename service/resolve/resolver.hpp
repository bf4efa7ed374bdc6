#pragma once

#include "service/replay/replayer.hpp"
#include "service/resolve/cache_search.hpp"
#include "service/resolve/reply_products.hpp"
#include "service/schedule/scheduler.hpp"
#include "service/toolkits/toolkit_offer.hpp"

namespace kiln {

/// The reply to one round, with the products' bytes apart so that callers can share one copy.
struct Resolution {
  protocol::Reply reply;      ///< An answer's products have only their records here.
  SharedProducts products{};  ///< The same with their bytes. Null if those were not wanted.
};

/// Takes a request of any kind through its stages: plan, look up, run and store, reply.
///
/// The calls may be awaited on any executor and never block it. A call that is cancelled throws
/// `operation_aborted`; its job goes on for a grace period, so that a retry can rejoin it.
class Resolver {
 public:
  template <class T>
  using Awaitable = boost::asio::awaitable<T>;

  /// All must outlive this, and this its calls.
  Resolver(ToolkitOffer& offer, Tiers& tiers, StoreWriter& writer, Scheduler& scheduler,
           WorkingSets& sets, Replayer& replayer, ReplyProducts& products, Activity& activity)
      : offer_{offer},
        tiers_{tiers},
        writer_{writer},
        scheduler_{scheduler},
        sets_{sets},
        replayer_{replayer},
        products_{products},
        activity_{activity} {}

  Awaitable<Result<Resolution>> resolve(const Requester& requester, JobRequest& request);
  /// Stores a command's output as its caller gives it, in every tier.
  Awaitable<Result<void>> publish(const Requester& requester, JobRequest& request,
                                  JobOutput output);
  /// Tells whether a request would hit, and what differs if not. Runs no job.
  Awaitable<Result<protocol::ExplainReply>> explain(const Requester& requester,
                                                    JobRequest& request);

 private:
  /// Stands for a whole request of one tenant, its file table included.
  using RequestDigest = Digest<struct OfRequest>;
  using Output = std::shared_ptr<const JobOutput>;

  Awaitable<Result<Toolkits::List>> toolkits_for(const Requester& requester,
                                                 const JobRequest& request);
  /// Empty for a request that is never answered from memory.
  std::optional<RequestDigest> digest_for_repeats(const Round& round) const;
  /// Empty if `reply` is.
  Awaitable<std::optional<Result<Resolution>>> look_up_or_run(Round& round,
                                                              std::optional<RequestDigest> digest);
  void join_working_set(const Round& round, const Outcome& outcome);
  /// Empty if the products left the store while the reply waited for memory. `tier` is where a hit
  /// was found, and unset after the caller's own job.
  Awaitable<std::optional<Resolution>> reply(const Round& round, Output output,
                                             std::optional<Tier> tier);
  void count_hit(const Round& round, std::optional<Tier> tier, std::uint32_t job_milliseconds);

  ToolkitOffer& offer_;
  Tiers& tiers_;
  StoreWriter& writer_;
  Scheduler& scheduler_;
  WorkingSets& sets_;
  Replayer& replayer_;
  ReplyProducts& products_;
  Activity& activity_;
  CacheSearch search_{tiers_, writer_};
  /// Lets an I/O thread answer a repeat by itself.
  LruCache<RequestDigest, Output> recent_{memory_tier_bytes, memory_tier_lifetime};
};

}  // namespace kiln
