#include "kiln/client.hpp"

#include <atomic>
#include <thread>

#include "client/gpu/state.hpp"
#include "client/session/default_target.hpp"
#include "client/session/handle_cache.hpp"
#include "client/session/memo.hpp"
#include "client/session/multi_step.hpp"
#include "client/session/session.hpp"
#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

/// The GPU that a request without an architecture is for. It can differ from thread to thread.
std::optional<Gpu> default_gpu(const ClientSettings& settings, const auto& request) {
  if (!settings.arch.empty() || !takes_default_target(request)) return std::nullopt;
  const auto gpu = current_gpu();
  return gpu ? std::optional{*gpu} : std::nullopt;
}

std::string gpu_of_this_thread(const ClientSettings& settings, const auto& request) {
  const auto gpu = default_gpu(settings, request);
  return gpu ? to_string(gpu->arch) : "";
}

std::string memo_key(const auto&... fields) {
  return encode(std::vector{encode(fields)...});
}

/// The handles that a call is in the middle of restoring, outermost first.
using Restoring = std::vector<Handle>;

Purpose purpose_of(const Restoring& restoring) {
  return restoring.empty() ? Purpose::usual : Purpose::restore;
}

bool is_gone(const auto& result) {
  return !result && result.error().code == ErrorCode::handle_gone;
}

}  // namespace

struct Client::State {
  explicit State(ClientSettings settings) : session{std::move(settings)} {}

  std::string key_of(const CompileRequest& request) const {
    const auto& [source, path, headers, names, options, emit, toolkit, prefix_map, stand_ins,
                 dependencies] = request;
    return memo_key(gpu_of_this_thread(session.settings(), request), source, path,
                    headers.content() ? headers.content()->digest : BlobDigest{}, names, options,
                    emit, toolkit, prefix_map, stand_ins, dependencies);
  }

  std::string key_of(const LinkRequest& request) const {
    const auto& [inputs, options, emit, toolkit, keep_kernels, keep_globals] = request;
    std::vector<protocol::LinkInput> named;
    std::ranges::transform(inputs, std::back_inserter(named), to_protocol);
    return memo_key(gpu_of_this_thread(session.settings(), request), named, options, emit, toolkit,
                    keep_kernels, keep_globals);
  }

  Result<Memo::Entry> send(const CompileRequest& request, const Restoring& restoring = {}) {
    auto compiled = KILN_TRY(session.compile(request, nullptr, purpose_of(restoring)));
    return Memo::Entry{keep(std::move(compiled.answer), request), std::move(compiled.evidence)};
  }

  // NOLINTBEGIN(misc-no-recursion): `Restoring` grows with each level, and holds no handle twice.
  Result<Memo::Entry> send(const LinkRequest& request, const Restoring& restoring = {}) {
    auto answer = session.link(request, purpose_of(restoring));
    if (is_gone(answer)) {
      answer = session.link(request, purpose_of(restoring), recover_inputs(request, restoring));
    }
    if (!answer) return answer.error();
    return Memo::Entry{keep(*std::move(answer), request)};
  }

  /// The inputs to send along with a link, since each call may reach another node of a fleet. The
  /// service is asked to restore the inputs that do not fit.
  std::vector<Product> recover_inputs(const LinkRequest& request, const Restoring& restoring) {
    std::vector<Product> inputs;
    std::size_t room = limits::source_bytes / 2;
    for (const LinkInput& input : request.inputs) {
      const auto* handle = std::get_if<Handle>(&input.content);
      if (!handle) continue;
      const auto found = product(*handle, restoring);
      if (found && (*found)->bytes.size() <= room) {
        room -= inputs.emplace_back(**found).bytes.size();
      } else if (found) {
        restore(*handle, restoring);
      }
    }
    return inputs;
  }

  Result<HandleCache::SharedProduct> product(const Handle& handle,
                                             const Restoring& restoring = {}) {
    if (auto known = handles.product(handle)) return known;
    auto fetched = session.product(handle);
    if (is_gone(fetched) && restore(handle, restoring)) {
      if (auto restored = handles.product(handle)) return restored;
      fetched = session.product(handle);  // The answer came without the bytes.
    }
    if (!fetched) return fetched.error();
    return handles.put_product(handle, *std::move(fetched));
  }

  /// Has the service make an evicted handle again. False if the request is forgotten, or gives
  /// something else by now.
  bool restore(const Handle& handle, Restoring restoring) {
    const auto request = handles.request(handle);
    // A link's output can equal its input, so stop at a handle that is already being restored.
    if (!request || std::ranges::count(restoring, handle) > 0) return false;
    restoring.push_back(handle);
    const auto again =
        std::visit([&](const auto& each) { return send(each, restoring); }, *request);
    if (again && again->artifact.handle == handle) return true;
    memo.forget(std::visit([&](const auto& each) { return key_of(each); }, *request));
    return false;
  }
  // NOLINTEND(misc-no-recursion)

  Artifact keep(protocol::Answer answer, const auto& request) {
    Artifact artifact = to_artifact(answer.products.front().record);
    artifact.cached = answer.cached;
    artifact.log = std::move(answer.log);
    artifact.options = std::move(answer.options);
    artifact.dependencies = std::move(answer.dependencies);
    handles.put_request(artifact.handle, request);
    if (answer.precompiled_header)
      precompiled_headers.put(artifact.handle, *answer.precompiled_header);
    if (!answer.products.front().bytes.empty()) {
      handles.put_product(artifact.handle, std::move(answer.products.front()));
    }
    return artifact;
  }

  /// Calls a method of `client` on a new thread, for the calling thread's GPU.
  auto start_async(const Client& client, auto method, auto request) const {
    const auto gpu = default_gpu(session.settings(), request);
    return std::async(std::launch::async, [client, method, gpu, request = std::move(request)] {
      const CallersGpu callers{gpu};
      return (client.*method)(request);
    });
  }

  Session session;
  Memo memo;
  HandleCache handles;
  LruCache<Handle, PrecompiledHeaderUse> precompiled_headers{16'384};
};

Client::Client(ClientSettings settings) : state_{std::make_shared<State>(std::move(settings))} {}

Result<Artifact> Client::compile(const CompileRequest& request) const {
  if (request.emit == Kind::fatbin) return compile_fatbin(*this, request);
  return state_->memo.answer(state_->key_of(request), [&] { return state_->send(request); });
}

Result<Artifact> Client::link(const LinkRequest& request) const {
  return state_->memo.answer(state_->key_of(request), [&] { return state_->send(request); });
}

std::future<Result<Artifact>> Client::compile_async(CompileRequest request) const {
  return state_->start_async(*this, &Client::compile, std::move(request));
}

std::future<Result<Artifact>> Client::link_async(LinkRequest request) const {
  return state_->start_async(*this, &Client::link, std::move(request));
}

std::vector<Result<Artifact>> Client::compile_all(
    const std::vector<CompileRequest>& requests) const {
  // These threads only wait, so their number suits the service's cores, not this machine's.
  constexpr std::size_t most_threads = 64;
  std::vector<Result<Artifact>> results(requests.size());
  std::optional<Gpu> gpu;
  for (const CompileRequest& request : requests) {
    if (!gpu) gpu = default_gpu(state_->session.settings(), request);
  }
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const CallersGpu callers{gpu};
    for (std::size_t at = next++; at < requests.size(); at = next++) {
      results[at] = compile(requests[at]);
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(requests.size(), most_threads)) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& helper : helpers) helper.get();
  return results;
}

Result<Explanation> Client::explain(const CompileRequest& request) const {
  auto explained = KILN_TRY(state_->session.explain(request));
  return Explanation{explained.would_hit, std::move(explained.differences)};
}

std::optional<PrecompiledHeaderUse> Client::precompiled_header(const Handle& handle) const {
  return state_->precompiled_headers.find(handle);
}

Result<Artifact> Client::inspect(const Handle& handle) const {
  const auto record = state_->session.record(handle);
  if (record) return to_artifact(*record);
  if (!is_gone(record)) return record.error();
  const auto restored = KILN_TRY(state_->product(handle));
  return to_artifact(restored->record);
}

Result<std::string> Client::bytes(const Handle& handle) const {
  const auto product = KILN_TRY(state_->product(handle));
  return product->bytes;
}

Result<Library> Client::load(const Handle& handle) const {
  return state_->handles.library(handle, [&] {
    const auto product = state_->product(handle);
    return product ? load_product(*product) : product.error();
  });
}

Result<LinkInput> LinkInput::file(const std::string& path) {
  auto bytes = KILN_TRY(read_file(path));
  LinkInput input{std::move(bytes)};
  input.label = path;
  return input;
}

}  // namespace kiln
