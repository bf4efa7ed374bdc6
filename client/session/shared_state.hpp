#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <vector>

#include "client/session/handle_cache.hpp"
#include "client/session/memo.hpp"
#include "client/session/session.hpp"
#include "core/base/never_destroyed.hpp"
#include "kiln/explanation.hpp"

namespace kiln {

/// What the copies of a `Client` share, whatever their options: a session, and what they remember
/// of it. It makes evicted handles again. Safe to share between threads.
class SharedState {
 public:
  explicit SharedState(ClientSettings settings) : session_{std::move(settings)} {}

  /// Counts as an asynchronous call under way for as long as it lives.
  class AsyncCall {
   public:
    explicit AsyncCall(SharedState& state) : calls_{&state.async_calls_} {
      state.async_process_ = ::getpid();
      ++*calls_;
    }

   private:
    struct End {
      void operator()(std::atomic<std::size_t>* calls) const { --*calls; }
    };
    std::unique_ptr<std::atomic<std::size_t>, End> calls_;
  };

  /// This object, unless the process was forked during an asynchronous call. That call's locks and
  /// turns are never released in the child, which therefore starts afresh.
  SharedState& in_this_process();

  /// Not for a fatbin, which takes several requests.
  Result<Artifact> compile(const CompileRequest& request);
  Result<Artifact> link(const LinkRequest& request);
  Result<Explanation> explain(const CompileRequest& request);
  Result<Artifact> inspect(const Handle& handle);
  Result<std::string> bytes(const Handle& handle);
  Result<Library> load(const Handle& handle);
  std::optional<PrecompiledHeaderUse> precompiled_header(const Handle& handle) {
    return precompiled_headers_.find(handle);
  }

  const ClientSettings& settings() const { return session_.settings(); }
  HandleCache& handles() { return handles_; }

 private:
  /// The handles that a call is in the middle of restoring, outermost first.
  using Restoring = std::vector<Handle>;

  std::string key_of(const CompileRequest& request) const;
  std::string key_of(const LinkRequest& request) const;
  Result<Memo::Entry> send(const CompileRequest& request, const Restoring& restoring = {});
  Result<Memo::Entry> send(const LinkRequest& request, const Restoring& restoring = {});
  /// The inputs to send along with a link, since each call may reach another node of a fleet. The
  /// service is asked to restore the inputs that do not fit.
  std::vector<Product> recover_inputs(const LinkRequest& request, const Restoring& restoring);
  Result<HandleCache::SharedProduct> product(const Handle& handle, const Restoring& restoring = {});
  /// Has the service make an evicted handle again. False if the request is forgotten, or gives
  /// something else by now.
  bool restore(const Handle& handle, Restoring restoring);
  Artifact keep(protocol::Answer answer, const auto& request);

  Session session_;
  Memo memo_;
  HandleCache handles_;
  LruCache<Handle, PrecompiledHeaderUse> precompiled_headers_{16'384};
  std::atomic<std::size_t> async_calls_ = 0;
  std::atomic<pid_t> async_process_ = 0;
  NeverDestroyed<SharedState> after_fork_;
};

}  // namespace kiln
