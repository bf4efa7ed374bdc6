#include "client/session/shared_state.hpp"

#include "client/gpu/state.hpp"
#include "client/headers/header_content.hpp"
#include "client/session/default_target.hpp"
#include "core/base/codec.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

std::string gpu_of_this_thread(const ClientSettings& settings, const auto& request) {
  const auto gpu = default_gpu(settings, request);
  return gpu ? to_string(gpu->arch) : "";
}

std::string memo_key(const auto&... fields) {
  return encode(std::vector{encode(fields)...});
}

Purpose purpose_of(const std::vector<Handle>& restoring) {
  return restoring.empty() ? Purpose::usual : Purpose::restore;
}

bool is_gone(const auto& result) {
  return !result && result.error().code == ErrorCode::handle_gone;
}

}  // namespace

std::string SharedState::key_of(const CompileRequest& request) const {
  const auto& [source, path, headers, names, options, emit, toolkit, prefix_map, stand_ins,
               dependencies] = request;
  return memo_key(gpu_of_this_thread(session_.settings(), request), source, path,
                  headers.content() ? headers.content()->digest : BlobDigest{}, names, options,
                  emit, toolkit, prefix_map, stand_ins, dependencies);
}

std::string SharedState::key_of(const LinkRequest& request) const {
  const auto& [inputs, options, emit, toolkit, keep_kernels, keep_globals] = request;
  std::vector<protocol::LinkInput> named;
  std::ranges::transform(inputs, std::back_inserter(named), to_protocol);
  return memo_key(gpu_of_this_thread(session_.settings(), request), named, options, emit, toolkit,
                  keep_kernels, keep_globals);
}

Result<Memo::Entry> SharedState::send(const CompileRequest& request, const Restoring& restoring) {
  auto compiled = KILN_TRY(session_.compile(request, nullptr, purpose_of(restoring)));
  return Memo::Entry{keep(std::move(compiled.answer), request), std::move(compiled.evidence)};
}

// NOLINTBEGIN(misc-no-recursion): `Restoring` grows with each level, and holds no handle twice.
Result<Memo::Entry> SharedState::send(const LinkRequest& request, const Restoring& restoring) {
  auto answer = session_.link(request, purpose_of(restoring));
  if (is_gone(answer)) {
    answer = session_.link(request, purpose_of(restoring), recover_inputs(request, restoring));
  }
  if (!answer) return answer.error();
  return Memo::Entry{keep(*std::move(answer), request)};
}

std::vector<Product> SharedState::recover_inputs(const LinkRequest& request,
                                                 const Restoring& restoring) {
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

Result<HandleCache::SharedProduct> SharedState::product(const Handle& handle,
                                                        const Restoring& restoring) {
  if (auto known = handles_.product(handle)) return known;
  auto fetched = session_.product(handle);
  if (is_gone(fetched) && restore(handle, restoring)) {
    if (auto restored = handles_.product(handle)) return restored;
    fetched = session_.product(handle);  // The answer came without the bytes.
  }
  if (is_gone(fetched)) KILN_TRY(CallScope::check("an evicted handle to be made again"));
  if (!fetched) return fetched.error();
  return handles_.put_product(handle, *std::move(fetched));
}

bool SharedState::restore(const Handle& handle, Restoring restoring) {
  const auto request = handles_.request(handle);
  // A link's output can equal its input, so stop at a handle that is already being restored.
  if (!request || std::ranges::count(restoring, handle) > 0) return false;
  restoring.push_back(handle);
  const auto again = std::visit([&](const auto& each) { return send(each, restoring); }, *request);
  if (again && again->artifact.handle == handle) return true;
  memo_.forget(std::visit([&](const auto& each) { return key_of(each); }, *request));
  return false;
}
// NOLINTEND(misc-no-recursion)

Artifact SharedState::keep(protocol::Answer answer, const auto& request) {
  Artifact artifact = to_artifact(answer.products.front().record);
  artifact.cached = answer.cached;
  artifact.log = std::move(answer.log);
  artifact.options = std::move(answer.options);
  artifact.dependencies = std::move(answer.dependencies);
  handles_.put_request(artifact.handle, request);
  if (answer.precompiled_header)
    precompiled_headers_.put(artifact.handle, *answer.precompiled_header);
  if (!answer.products.front().bytes.empty()) {
    handles_.put_product(artifact.handle, std::move(answer.products.front()));
  }
  return artifact;
}

SharedState& SharedState::in_this_process() {
  SharedState* state = this;
  while (state->async_calls_ > 0 && state->async_process_ != ::getpid()) {
    state = &state->after_fork_.get([&] { return std::make_unique<SharedState>(settings()); });
  }
  return *state;
}

Result<Artifact> SharedState::compile(const CompileRequest& request) {
  return memo_.answer(key_of(request), [&] { return send(request); });
}

Result<Artifact> SharedState::link(const LinkRequest& request) {
  return memo_.answer(key_of(request), [&] { return send(request); });
}

Result<Explanation> SharedState::explain(const CompileRequest& request) {
  auto explained = KILN_TRY(session_.explain(request));
  return Explanation{explained.would_hit, std::move(explained.differences)};
}

Result<Artifact> SharedState::inspect(const Handle& handle) {
  const auto record = session_.record(handle);
  if (record) return to_artifact(*record);
  if (!is_gone(record)) return record.error();
  const auto restored = KILN_TRY(product(handle));
  return to_artifact(restored->record);
}

Result<std::string> SharedState::bytes(const Handle& handle) {
  const auto found = KILN_TRY(product(handle));
  return found->bytes;
}

Result<Library> SharedState::load(const Handle& handle) {
  return handles_.library(handle, [&] {
    const auto found = product(handle);
    return found ? load_product(*found) : found.error();
  });
}

}  // namespace kiln
