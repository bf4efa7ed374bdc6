#include "service/resolve/cache_search.hpp"

#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"

namespace kiln {
namespace {

using boost::asio::awaitable;

std::size_t upload_bytes(const protocol::Envelope& envelope) {
  std::size_t total = 0;
  for (const std::string& blob : envelope.blobs) total += blob.size();
  return total;
}

/// Puts back a link's inputs that were evicted. A caller cannot replace another product this way,
/// since a handle is the digest of its record.
Result<void> restore_products(Store& store, const Tenant& tenant,
                              const std::vector<Product>& products) {
  for (const Product& product : products) {
    const auto found = inspect_binary(product.bytes);
    if (!found || found->kind != product.record.kind || found->blob != product.record.blob ||
        product.bytes.size() > limits::blob_bytes) {
      return Error{ErrorCode::bad_request, "an input's bytes are not what its record describes"};
    }
    store.put_product(tenant, product);
  }
  return {};
}

/// Sets `round.task`, or else returns what the caller must send first.
Result<std::optional<protocol::Need>> plan(Round& round,
                                           const std::shared_ptr<RequestBlobs>& blobs) {
  const JobRequest& request = round.request;
  auto planned = KILN_TRY(request.plan(*blobs, *round.toolkits));
  if (auto* need = std::get_if<protocol::Need>(&planned)) return std::move(*need);

  Task& task = std::get<Task>(planned);
  task.kind = &request.kind;
  task.tenant = round.requester.tenant;
  task.recache = request.envelope.recache;
  task.blobs = blobs;
  round.task = std::make_shared<const Task>(std::move(task));
  if (request.envelope.set.empty()) return std::nullopt;
  round.inputs_digest = request.inputs_digest();
  if (const auto* inputs = request.replayable()) round.remembered = RememberedRequest::of(*inputs);
  return std::nullopt;
}

/// False if the store has the result, or the request itself is at fault.
bool other_nodes_may_help(const Result<Lookup>& lookup) {
  return lookup ? !std::holds_alternative<Hit>(*lookup)
                : lookup.error().code == ErrorCode::handle_gone;
}

}  // namespace

awaitable<Result<Lookup>> CacheSearch::search(Round& round) {
  round.task = nullptr;
  const auto blobs = writer_.blobs_of(round.requester.tenant);
  auto lookup = co_await search_store(round, blobs);
  if (tiers_.can_reach_shared() && other_nodes_may_help(lookup)) {
    const auto in_shared_tier = [&] { return search_shared_tier(round, blobs); };
    lookup = co_await offload(tiers_.shared_threads(), in_shared_tier);
  }
  if (const auto* need = lookup ? std::get_if<protocol::Need>(&*lookup) : nullptr) {
    const FileTable* files = round.task ? round.task->files.get() : nullptr;
    if (auto met = writer_.check_can_be_met(*need, *blobs, files); !met) co_return met.error();
  }
  co_return lookup;
}

awaitable<Result<Lookup>> CacheSearch::search_store(Round& round, Blobs blobs) {
  Store& store = tiers_.store();
  const Tenant& tenant = round.requester.tenant;
  protocol::Envelope& envelope = round.request.envelope;
  const bool is_large = upload_bytes(envelope) > large_body_bytes;
  const bool is_slow = is_large || round.request.is_slow_to_plan() || !envelope.products.empty();
  const auto in_store = [&]() -> Result<Lookup> {
    KILN_TRY(blobs->add(std::exchange(envelope.blobs, {})));
    KILN_TRY(restore_products(store, tenant, envelope.products));
    auto need = KILN_TRY(plan(round, blobs));
    return need ? std::move(*need) : look_up(store, *round.task);
  };
  bool keeps_uploads = false;
  const auto search_and_admit = [&] {
    auto found = in_store();
    keeps_uploads = writer_.admit(*blobs, round.task ? round.task->files.get() : nullptr);
    return found;
  };
  auto& threads = is_slow ? writer_.threads() : tiers_.disk_threads();
  auto lookup = co_await offload(threads, search_and_admit);
  if (!keeps_uploads) co_return lookup;

  // A hit can upload a new file table too, and must not wait for the writes of others. So only a
  // miss, or a request that is itself large, waits until its uploads are written.
  const bool may_write_later = lookup && !std::holds_alternative<MissReason>(*lookup) && !is_large;
  if (may_write_later &&
      (writer_.write_uploads_later(blobs) || std::holds_alternative<Hit>(*lookup))) {
    co_return lookup;
  }
  co_await writer_.write_uploads(*blobs);
  co_return lookup;
}

Result<Lookup> CacheSearch::search_shared_tier(Round& round, const Blobs& blobs) {
  const Tenant& tenant = round.requester.tenant;
  for (const Handle& input : round.request.input_handles()) tiers_.copy_product(tenant, input);
  // If planning lacks blobs, copy them from the shared tier and plan once more.
  for (bool has_copied = false; !round.task; has_copied = true) {
    auto need = KILN_TRY(plan(round, blobs));
    if (!need) break;
    if (has_copied || !tiers_.copy_blobs(tenant, need->blobs)) return std::move(*need);
  }
  return tiers_.look_up_shared(*round.task);
}

}  // namespace kiln
