#include "kiln/client.hpp"

#include "client/session/default_target.hpp"
#include "client/session/multi_step.hpp"
#include "client/session/shared_state.hpp"
#include "client/session/thread_pool.hpp"
#include "core/base/files.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

/// Unloads the libraries when the program's last copy of a client goes. An asynchronous call may
/// keep the rest for longer, even while the process exits and the driver shuts down.
class LibraryOwner {
 public:
  explicit LibraryOwner(std::shared_ptr<SharedState> shared) : shared_{std::move(shared)} {}
  ~LibraryOwner() { shared_->in_this_process().handles().unload_all(); }
  LibraryOwner(const LibraryOwner&) = delete;
  LibraryOwner& operator=(const LibraryOwner&) = delete;

 private:
  std::shared_ptr<SharedState> shared_;
};

}  // namespace

struct Client::State {
  /// A copy of `client` with this state.
  Client for_copy_of(Client client) && {
    client.state_ = std::make_shared<State>(std::move(*this));
    return client;
  }

  /// For the steps of a call that starts now, which share its timeout.
  Client started(const Client& client) const {
    return State{shared, libraries, limits.started()}.for_copy_of(client);
  }

  /// Calls a method of `SharedState` within the limits.
  template <class T, class Argument>
  Result<T> call(Result<T> (SharedState::*method)(const Argument&),
                 const Argument& argument) const {
    const CallScope scope{limits};
    KILN_TRY(CallScope::check("its turn to start"));
    return (shared->in_this_process().*method)(argument);
  }

  /// Calls a method of `client` in the pool, for the calling thread's GPU.
  auto start_async(const Client& client, auto method, auto request) const {
    const CallLimits from_now = limits.started();
    // Both may load the driver, which the pool must not do while the process exits.
    const auto gpu = default_gpu(shared->settings(), request);
    installed_driver();

    auto task = std::make_shared<std::packaged_task<Result<Artifact>()>>(
        [copy = State{shared, nullptr, from_now}.for_copy_of(client),
         counted = SharedState::AsyncCall{shared->in_this_process()}, method, gpu,
         request = std::move(request)]() mutable {
          // The future keeps this function, so these are moved out to end with the call.
          const Client caller = std::move(copy);
          const SharedState::AsyncCall under_way = std::move(counted);
          const CallersGpu callers{gpu};
          return (caller.*method)(request);
        });
    auto future = task->get_future();
    ThreadPool::of_process().submit([task] { (*task)(); }, from_now);
    return future;
  }

  std::shared_ptr<SharedState> shared;
  std::shared_ptr<LibraryOwner> libraries;  ///< Null in the copy of an asynchronous call.
  CallLimits limits;
};

Client::Client(ClientSettings settings) : state_{std::make_shared<State>()} {
  state_->shared = std::make_shared<SharedState>(std::move(settings));
  state_->libraries = std::make_shared<LibraryOwner>(state_->shared);
}

Client Client::with(CallOptions options) const {
  return State{state_->shared, state_->libraries, state_->limits.with(std::move(options))}
      .for_copy_of(*this);
}

Result<Artifact> Client::compile(const CompileRequest& request) const {
  if (request.emit == Kind::fatbin) return compile_fatbin(state_->started(*this), request);
  return state_->call(&SharedState::compile, request);
}

Result<Artifact> Client::link(const LinkRequest& request) const {
  return state_->call(&SharedState::link, request);
}

Result<Artifact> Client::build(const std::vector<CompileRequest>& units,
                               const LinkRequest& link) const {
  return build_units(state_->started(*this), units, link);
}

std::future<Result<Artifact>> Client::compile_async(CompileRequest request) const {
  return state_->start_async(*this, &Client::compile, std::move(request));
}

std::future<Result<Artifact>> Client::link_async(LinkRequest request) const {
  return state_->start_async(*this, &Client::link, std::move(request));
}

std::vector<Result<Artifact>> Client::compile_all(
    const std::vector<CompileRequest>& requests) const {
  const Client client = state_->started(*this);
  std::vector<Result<Artifact>> results(requests.size());
  std::optional<Gpu> gpu;
  for (const CompileRequest& request : requests) {
    if (!gpu) gpu = default_gpu(state_->shared->settings(), request);
  }
  ThreadPool::of_process().for_each(requests.size(), [&](std::size_t at) {
    const CallersGpu callers{gpu};
    results[at] = client.compile(requests[at]);
  });
  return results;
}

Result<Explanation> Client::explain(const CompileRequest& request) const {
  return state_->call(&SharedState::explain, request);
}

std::optional<PrecompiledHeaderUse> Client::precompiled_header(const Handle& handle) const {
  return state_->shared->in_this_process().precompiled_header(handle);
}

Result<Artifact> Client::inspect(const Handle& handle) const {
  return state_->call(&SharedState::inspect, handle);
}

Result<std::string> Client::bytes(const Handle& handle) const {
  return state_->call(&SharedState::bytes, handle);
}

Result<Library> Client::load(const Handle& handle) const {
  return state_->call(&SharedState::load, handle);
}

void Client::unload(const Handle& handle) const {
  state_->shared->in_this_process().handles().unload(handle);
}

Result<LinkInput> LinkInput::file(const std::string& path) {
  auto bytes = KILN_TRY(read_file(path));
  LinkInput input{std::move(bytes)};
  input.label = path;
  return input;
}

}  // namespace kiln
