#include "service/resolver.hpp"

#include "core/inspect.hpp"
#include "service/offload.hpp"

namespace kiln {
namespace {

protocol::Answer answer_from(const JobOutput& output, bool cached,
                             const protocol::Envelope& envelope) {
  const Outcome& outcome = output.outcome;
  protocol::Answer answer{.cached = cached && !envelope.after_job,
                          .log = outcome.log,
                          .options = outcome.options,
                          .job_milliseconds = outcome.milliseconds};
  for (const Product& product : output.products) {
    answer.products.push_back(envelope.wants_bytes ? product : Product{product.record});
  }
  if (envelope.wants_dependencies) answer.dependencies = outcome.reads.found_paths();
  return answer;
}

std::size_t weight_of(const JobOutput& output) {
  constexpr std::size_t per_entry = 256;
  std::size_t weight =
      output.outcome.log.size() + per_entry * (output.outcome.reads.files.size() + 4);
  for (const Product& product : output.products) weight += product.bytes.size();
  return weight;
}

Error withheld(const std::string& path) {
  return {ErrorCode::header_withheld,
          concat("the compile looks for ", quote(path), ", which the client did not send")};
}

/// Returns those that are new.
Result<std::vector<std::string>> store_blobs(Store& store, const Tenant& tenant,
                                             std::vector<std::string> blobs) {
  std::vector<std::string> added;
  for (std::string& blob : blobs) {
    if (blob.size() > limits::blob_bytes) {
      return Error{ErrorCode::too_large, concat("a file is larger than the limit of ",
                                                limits::blob_bytes / limits::mib, " MiB")};
    }
    if (store.put_blob(tenant, blob)) added.push_back(std::move(blob));
  }
  return added;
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

Task task_of(const Resolver::Inquiry& inquiry, std::variant<Task, protocol::Need> planned) {
  Task task = std::get<Task>(std::move(planned));
  task.recache = inquiry.envelope.recache;
  return task;
}

/// Whether other nodes can add nothing: the store has the result, or the request is at fault.
bool is_settled(const Result<Lookup>& lookup) {
  return lookup ? std::holds_alternative<Hit>(*lookup)
                : lookup.error().code != ErrorCode::handle_gone;
}

}  // namespace

std::optional<protocol::Answer> Resolver::recall(const RequestDigest& request,
                                                 const protocol::Envelope& envelope) {
  const auto output = envelope.recache ? std::nullopt : recent_.find(request);
  if (!output) return std::nullopt;
  count_hit({*output, Tier::memory}, envelope);
  return answer_from(**output, true, envelope);
}

boost::asio::awaitable<Result<Lookup>> Resolver::search(Inquiry& inquiry,
                                                        std::optional<Task>& task) {
  std::vector<std::string> uploads;
  const auto in_store = [&]() -> Result<Lookup> {
    auto added = store_blobs(store_, inquiry.tenant, std::move(inquiry.envelope.blobs));
    if (!added) return added.error();
    uploads = *std::move(added);
    const auto restored = store_products(store_, inquiry.tenant, inquiry.envelope.products);
    if (!restored) return restored.error();
    auto planned = inquiry.plan();
    if (!planned) return planned.error();
    if (auto* need = std::get_if<protocol::Need>(&*planned)) return std::move(*need);
    return look_up(store_, task.emplace(task_of(inquiry, *std::move(planned))));
  };
  auto lookup = co_await offload(disk_, in_store);
  if (!fleet_ || !fleet_->tier().is_available() || is_settled(lookup)) co_return lookup;

  const auto in_fleet = [&] {
    fleet_->tier().publish(inquiry.tenant, uploads);
    return search_fleet(inquiry, task);
  };
  co_return co_await offload(fleet_->threads(), in_fleet);
}

Result<Lookup> Resolver::search_fleet(const Inquiry& inquiry, std::optional<Task>& task) {
  for (const Handle& input : inquiry.inputs) fleet_->fetch(inquiry.tenant, input);
  // One plan finds out what is missing, and the next has it.
  for (bool has_fetched = false; !task; has_fetched = true) {
    auto planned = inquiry.plan();
    if (!planned) return planned.error();
    if (auto* need = std::get_if<protocol::Need>(&*planned)) {
      if (has_fetched || !fleet_->fetch(inquiry.tenant, need->blobs)) return std::move(*need);
    } else {
      task = task_of(inquiry, *std::move(planned));
    }
  }
  return fleet_->look_up(*task);
}

boost::asio::awaitable<Result<protocol::Reply>> Resolver::resolve(Inquiry inquiry) {
  std::optional<Task> planned;
  auto lookup = co_await search(inquiry, planned);
  if (!lookup) co_return lookup.error();
  if (auto* need = std::get_if<protocol::Need>(&*lookup)) co_return std::move(*need);
  const Task& task = planned.value();
  if (const auto* hit = std::get_if<Hit>(&*lookup)) {
    if (fleet_ && hit->tier == Tier::disk) fleet_->keep_shared(task, hit->output);
    count_hit(*hit, inquiry.envelope);
    co_return reply_with(inquiry, task, hit->output, true);
  }

  const Landing landing = co_await jobs_.run(task);
  if (landing.ran_job) activity_.miss(std::get<MissReason>(*lookup));
  if (!landing.output) co_return landing.output.error();

  const auto& output = *landing.output;
  Comparison comparison = compare(output->outcome.reads, task.files.get());
  if (!comparison.different.empty()) co_return Error{.message = "a job misread its files"};
  if (!comparison.unanswered.empty()) {
    co_return protocol::Need{.paths = std::move(comparison.unanswered), .ran_job = landing.ran_job};
  }
  if (!comparison.withheld.empty()) co_return withheld(comparison.withheld.front());
  if (!landing.ran_job) count_hit({output, Tier::flight}, inquiry.envelope);
  co_return reply_with(inquiry, task, output, !landing.ran_job);
}

void Resolver::count_hit(const Hit& hit, const protocol::Envelope& envelope) {
  if (envelope.after_job) return;
  activity_.hit(hit.tier, std::chrono::milliseconds{hit.output->outcome.milliseconds});
}

Result<protocol::Reply> Resolver::reply_with(const Inquiry& inquiry, const Task& task,
                                             const std::shared_ptr<const JobOutput>& output,
                                             bool cached) {
  if (output->outcome.error) return *output->outcome.error;
  if (inquiry.on_result) inquiry.on_result(task, output->outcome);
  if (const std::size_t weight = weight_of(*output); inquiry.digest && weight <= memory_bytes / 8) {
    recent_.put(*inquiry.digest, output, weight);
  }
  return answer_from(*output, cached, inquiry.envelope);
}

}  // namespace kiln
