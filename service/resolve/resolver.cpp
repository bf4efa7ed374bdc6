#include "service/resolve/resolver.hpp"

#include "core/binary/inspect.hpp"
#include "service/resolve/offload.hpp"

namespace kiln {
namespace {

protocol::Answer answer_from(const JobOutput& output, bool cached,
                             const protocol::Envelope& envelope) {
  const Outcome& outcome = output.outcome;
  protocol::Answer answer{.cached = cached && !envelope.after_job,
                          .log = outcome.log,
                          .options = outcome.options,
                          .job_milliseconds = outcome.milliseconds};
  for (const Product& product : output.products) answer.products.push_back({product.record});
  if (envelope.wants_dependencies) answer.dependencies = outcome.reads.found_paths();
  return answer;
}

Error withheld(const std::string& path) {
  return {ErrorCode::header_withheld,
          fmt::format("the compile looks for {}, which the client did not send", quote(path))};
}

std::size_t upload_bytes(const protocol::Envelope& envelope) {
  std::size_t total = 0;
  for (const std::string& blob : envelope.blobs) total += blob.size();
  return total;
}

/// A handle is the digest of its record, so none of these can take the place of another product.
Result<void> store_products(Store& store, const Tenant& tenant,
                            const std::vector<Product>& products) {
  for (const Product& product : products) {
    const auto found = describe(product.bytes);
    if (!found || found->kind != product.record.kind || found->blob != product.record.blob ||
        product.bytes.size() > limits::blob_bytes) {
      return Error{ErrorCode::bad_request, "an input's bytes are not what its record describes"};
    }
    store.put_product(tenant, product);
  }
  return {};
}

Task task_of(const Resolver::Inquiry& inquiry, std::shared_ptr<const RequestBlobs> blobs,
             std::variant<Task, protocol::Need> planned) {
  Task task = std::get<Task>(std::move(planned));
  task.recache = inquiry.envelope.recache;
  task.blobs = std::move(blobs);
  return task;
}

/// Whether other nodes can add nothing: the store has the result, or the request is at fault.
bool is_settled(const Result<Lookup>& lookup) {
  return lookup ? std::holds_alternative<Hit>(*lookup)
                : lookup.error().code != ErrorCode::handle_gone;
}

}  // namespace

boost::asio::awaitable<std::optional<Served>> Resolver::recall(const Inquiry& inquiry,
                                                               BodyMemory& memory) {
  auto output =
      inquiry.digest && !inquiry.envelope.recache ? recent_.find(*inquiry.digest) : std::nullopt;
  return serve(inquiry, std::move(output).value_or(nullptr), Tier::memory, memory);
}

boost::asio::awaitable<Result<Lookup>> Resolver::search(Inquiry& inquiry,
                                                        std::optional<Task>& task) {
  const auto blobs = std::make_shared<RequestBlobs>(store_, writer_.unwritten(), inquiry.tenant);
  auto lookup = co_await search_store(inquiry, blobs, task);
  if (fleet_ && fleet_->tier().is_reachable() && !is_settled(lookup)) {
    const auto in_fleet = [&] { return search_fleet(inquiry, blobs, task); };
    lookup = co_await offload(fleet_->threads(), in_fleet);
  }
  if (const auto* need = lookup ? std::get_if<protocol::Need>(&*lookup) : nullptr) {
    const auto checked =
        writer_.check_can_be_met(*need, *blobs, task ? task->files.get() : nullptr);
    if (!checked) co_return checked.error();
  }
  co_return lookup;
}

boost::asio::awaitable<Result<Lookup>> Resolver::search_store(Inquiry& inquiry, Blobs blobs,
                                                              std::optional<Task>& task) {
  const bool is_large = upload_bytes(inquiry.envelope) > large_body_bytes;
  const bool is_slow = is_large || inquiry.is_slow_to_plan || !inquiry.envelope.products.empty();
  bool has_new_uploads = false;
  const auto in_store = [&]() -> Result<Lookup> {
    const auto added = blobs->add(std::exchange(inquiry.envelope.blobs, {}));
    if (!added) return added.error();
    has_new_uploads = std::ranges::any_of(blobs->uploads(), [&](const auto& upload) {
      return !store_.has_blob(inquiry.tenant, upload.first);
    });
    const auto restored = store_products(store_, inquiry.tenant, inquiry.envelope.products);
    if (!restored) return restored.error();
    auto planned = inquiry.plan(blobs);
    if (!planned) return planned.error();
    if (auto* need = std::get_if<protocol::Need>(&*planned)) return std::move(*need);
    return look_up(store_, task.emplace(task_of(inquiry, blobs, *std::move(planned))));
  };
  auto lookup = co_await offload(is_slow ? writer_.threads() : disk_, in_store);
  if (!has_new_uploads) co_return lookup;

  // A hit can bring a new file table, in its last round or an earlier one. It must not wait for the
  // uploads of others, so only a miss, or a request that is itself large, waits for the write.
  const std::shared_ptr<const FileTable> files = task ? task->files : nullptr;
  const bool may_hit = lookup && !std::holds_alternative<MissReason>(*lookup) && !is_large;
  if (may_hit &&
      (writer_.write_uploads_later(blobs, files) || std::holds_alternative<Hit>(*lookup))) {
    co_return lookup;
  }
  co_await writer_.write_uploads(*blobs, files.get());
  co_return lookup;
}

Result<Lookup> Resolver::search_fleet(const Inquiry& inquiry, const Blobs& blobs,
                                      std::optional<Task>& task) {
  for (const Handle& input : inquiry.inputs) fleet_->fetch(inquiry.tenant, input);
  // One plan finds out what is missing, and the next has it.
  for (bool has_fetched = false; !task; has_fetched = true) {
    auto planned = inquiry.plan(blobs);
    if (!planned) return planned.error();
    if (auto* need = std::get_if<protocol::Need>(&*planned)) {
      if (has_fetched || !fleet_->fetch(inquiry.tenant, need->blobs)) return std::move(*need);
    } else {
      task = task_of(inquiry, blobs, *std::move(planned));
    }
  }
  return fleet_->look_up(*task);
}

boost::asio::awaitable<Result<Served>> Resolver::resolve(Inquiry inquiry, BodyMemory& memory) {
  // A result that turns out to be evicted or damaged is a miss at the next try.
  for (int tries = 0; tries < 3; ++tries) {
    if (auto served = co_await try_resolve(inquiry, memory)) co_return *std::move(served);
  }
  co_return Error{ErrorCode::busy, "the result was evicted before it could be sent; try again"};
}

boost::asio::awaitable<std::optional<Result<Served>>> Resolver::try_resolve(Inquiry& inquiry,
                                                                            BodyMemory& memory) {
  std::optional<Task> planned;
  auto lookup = co_await search(inquiry, planned);
  if (!lookup) co_return lookup.error();
  if (auto* need = std::get_if<protocol::Need>(&*lookup)) co_return Served{std::move(*need)};
  const Task& task = planned.value();

  std::shared_ptr<const JobOutput> output;
  std::optional<Tier> tier;
  if (auto* hit = std::get_if<Hit>(&*lookup)) {
    if (fleet_ && hit->tier == Tier::disk) fleet_->keep_shared(task, hit->output);
    if (!hit->is_most_recent) writer_.touch_later(task, hit->output);
    output = std::move(hit->output);
    tier = hit->tier;
  } else {
    Landing landing = co_await jobs_.run(task);
    if (landing.ran_job) activity_.miss(std::get<MissReason>(*lookup));
    if (!landing.output) co_return landing.output.error();
    output = *std::move(landing.output);

    Comparison comparison = compare(output->outcome.reads, task.files.get());
    if (!comparison.different.empty()) co_return Error{.message = "a job misread its files"};
    if (!comparison.unanswered.empty()) {
      co_return Served{
          protocol::Need{.paths = std::move(comparison.unanswered), .ran_job = landing.ran_job}};
    }
    if (!comparison.withheld.empty()) co_return withheld(comparison.withheld.front());
    if (!landing.ran_job) tier = Tier::flight;
  }

  if (output->outcome.error) {
    if (tier) count_hit(*tier, output->outcome.milliseconds, inquiry.envelope);
    co_return *output->outcome.error;
  }
  if (inquiry.on_result) inquiry.on_result(task, output->outcome);
  if (const std::size_t weight = weight_of(*output); inquiry.digest && weight <= memory_bytes / 8) {
    recent_.put(*inquiry.digest, output, weight);
  }
  auto served = co_await serve(inquiry, std::move(output), tier, memory);
  if (!served) co_return std::nullopt;
  co_return *std::move(served);
}

boost::asio::awaitable<std::optional<Served>> Resolver::serve(
    const Inquiry& inquiry, std::shared_ptr<const JobOutput> output, std::optional<Tier> tier,
    BodyMemory& memory) {
  if (!output) co_return std::nullopt;
  Served served{answer_from(*output, tier.has_value(), inquiry.envelope)};
  const std::uint32_t milliseconds = output->outcome.milliseconds;
  if (inquiry.envelope.wants_bytes) {
    std::vector<Handle> handles = output->outcome.handles;
    SharedProducts known{output, &output->products};
    output.reset();
    served.products =
        co_await products_.acquire(inquiry.tenant, std::move(handles), std::move(known), memory);
    if (!served.products) co_return std::nullopt;
  }
  if (tier) count_hit(*tier, milliseconds, inquiry.envelope);
  co_return served;
}

void Resolver::count_hit(Tier tier, std::uint32_t milliseconds,
                         const protocol::Envelope& envelope) {
  if (!envelope.after_job) activity_.hit(tier, std::chrono::milliseconds{milliseconds});
}

}  // namespace kiln
