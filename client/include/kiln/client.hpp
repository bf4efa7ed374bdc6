#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kiln/call_options.hpp"
#include "kiln/explanation.hpp"
#include "kiln/library.hpp"
#include "kiln/precompiled_header.hpp"
#include "kiln/requests.hpp"
#include "kiln/settings.hpp"
#include "kiln/version.hpp"

namespace kiln {

/// Compiles, links and loads kernels through a service. Safe to share between threads; copies
/// share their connections and what they remember.
class Client {
 public:
  explicit Client(ClientSettings settings = {});

  /// A client that shares everything with this one, and whose calls also obey `options`.
  Client with(CallOptions options) const;

  /// With `Kind::fatbin`, each `-arch` is compiled separately, in parallel.
  Result<Artifact> compile(const CompileRequest& request) const;
  Result<Artifact> link(const LinkRequest& request) const;
  /// Compiles the units in parallel, and links them, followed by `link.inputs`.
  Result<Artifact> build(const std::vector<CompileRequest>& units, const LinkRequest& link) const;

  /// Dropping the future does not wait: the call goes on, also without a `Client`, until the
  /// process ends. These calls and `compile_all` share a bounded pool of threads.
  std::future<Result<Artifact>> compile_async(CompileRequest request) const;
  std::future<Result<Artifact>> link_async(LinkRequest request) const;
  /// In parallel. The results are in the order of the requests.
  std::vector<Result<Artifact>> compile_all(const std::vector<CompileRequest>& requests) const;

  /// Why `compile` would miss. Runs no job.
  Result<Explanation> explain(const CompileRequest& request) const;
  /// How the compile started that recently gave this client the handle, also if that was a hit.
  std::optional<PrecompiledHeaderUse> precompiled_header(const Handle& handle) const;

  /// What a handle stands for. Only the fields that belong to the artifact itself are filled.
  Result<Artifact> inspect(const Handle& handle) const;
  /// The artifact's bytes, verified against the handle.
  Result<std::string> bytes(const Handle& handle) const;
  /// Loading a handle again, on any thread, gives the same library and so the same globals, while
  /// the caller holds it or the client remembers it.
  Result<Library> load(const Handle& handle) const;
  /// Forgets the handle's library, if it has one. The driver unloads it once the caller's copies
  /// and kernels are gone, and a later `load` gives new globals.
  void unload(const Handle& handle) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
