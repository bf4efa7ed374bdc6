#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <memory>
#include <string>
#include <vector>

#include "cache/store/store.hpp"
#include "core/protocol/protocol.hpp"
#include "service/metrics/activity.hpp"
#include "service/pool/worker_settings.hpp"
#include "service/resolve/served.hpp"

namespace kiln {

class SharedTier;
class WorkingSets;

/// Where a node keeps things.
struct Storage {
  Store& store;
  SharedTier* shared;  ///< Null outside a fleet.
  WorkingSets& sets;
};

/// What the service does, apart from how it is asked. The calls may be awaited on any executor and
/// never block it. A call that is cancelled throws `operation_aborted`; its job goes on for a grace
/// period, so that a retry can rejoin it.
class Kernels {
 public:
  template <class T>
  using Awaitable = boost::asio::awaitable<Result<T>>;

  /// Starts and tests the toolkits, and fails if none works. The storage and `activity` must
  /// outlive the result, and the result must outlive its calls.
  static Result<std::unique_ptr<Kernels>> start(const WorkerSettings& settings, Storage storage,
                                                Activity& activity);
  /// Ends the jobs that still run.
  ~Kernels();

  // `places` are the caller's, as in `ToolkitWish`, and must outlive the call.
  // Products count against `memory` while they are held, and a call may wait for room there.
  Awaitable<Served> compile(Tenant tenant, protocol::CompileRequest request,
                            std::string_view places, BodyMemory& memory);
  Awaitable<Served> link(Tenant tenant, protocol::LinkRequest request, std::string_view places,
                         BodyMemory& memory);
  /// A list of one.
  Awaitable<SharedProducts> product(Tenant tenant, Handle handle, BodyMemory& memory);

  Awaitable<protocol::ExplainReply> explain(Tenant tenant, protocol::CompileRequest request,
                                            std::string_view places);
  Awaitable<Record> record(Tenant tenant, Handle handle);

  /// Starts the toolkit that holds this directory or library, unless it is running already.
  Awaitable<protocol::ToolkitInfo> adopt_toolkit(std::string path);
  /// Runs these toolkits from now on, and no others. Blocks. If one fails, nothing changes.
  Result<void> choose_toolkits(const std::vector<std::string>& paths);
  /// Those that a caller with these places chooses from. Blocks while any is loaded, or reloaded.
  Result<std::vector<protocol::ToolkitInfo>> toolkits_for(std::string_view places);
  /// All that are loaded.
  std::vector<protocol::ToolkitInfo> toolkits() const;
  Load load() const;
  /// Fails while some toolkit cannot start a job, or is being adopted. Never blocks.
  Result<void> health() const;
  /// For work on large uploads, which must keep off the threads that hits need.
  boost::asio::thread_pool& upload_threads();

 private:
  struct Parts;
  explicit Kernels(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace kiln
