#include "service/resolver.hpp"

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
  if (envelope.wants_dependencies) {
    for (const auto& [path, file] : outcome.reads.files) {
      if (file.digest) answer.dependencies.push_back(path);
    }
  }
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

}  // namespace

Result<void> store_blobs(Store& store, const Tenant& tenant, std::vector<std::string> blobs) {
  for (std::string& blob : blobs) {
    if (blob.size() > limits::blob_bytes) {
      return Error{ErrorCode::too_large, concat("a file is larger than the limit of ",
                                                limits::blob_bytes / limits::mib, " MiB")};
    }
    store.put_blob(tenant, std::exchange(blob, {}));
  }
  return {};
}

std::optional<protocol::Answer> Resolver::recall(const RequestDigest& request,
                                                 const protocol::Envelope& envelope) {
  const auto output = recent_.find(request);
  if (!output) return std::nullopt;
  count_hit({*output, Tier::memory}, envelope);
  return answer_from(**output, true, envelope);
}

boost::asio::awaitable<Result<protocol::Reply>> Resolver::resolve(
    Tenant tenant, std::optional<RequestDigest> request, protocol::Envelope envelope,
    std::function<Plan()> plan) {
  Task task;
  const auto plan_and_look_up = [&]() -> Result<Lookup> {
    const auto stored = store_blobs(store_, tenant, std::move(envelope.blobs));
    auto planned = stored ? plan() : stored.error();
    if (!planned) return planned.error();
    if (auto* need = std::get_if<protocol::Need>(&*planned)) return std::move(*need);
    task = std::get<Task>(*std::move(planned));
    return look_up(store_, task);
  };
  auto lookup = co_await offload(disk_, plan_and_look_up);
  if (!lookup) co_return lookup.error();
  if (auto* need = std::get_if<protocol::Need>(&*lookup)) co_return std::move(*need);
  if (const auto* hit = std::get_if<Hit>(&*lookup)) {
    count_hit(*hit, envelope);
    co_return reply_with(hit->output, true, request, envelope);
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
  if (!landing.ran_job) count_hit({output, Tier::flight}, envelope);
  co_return reply_with(output, !landing.ran_job, request, envelope);
}

void Resolver::count_hit(const Hit& hit, const protocol::Envelope& envelope) {
  if (envelope.after_job) return;
  activity_.hit(hit.tier, std::chrono::milliseconds{hit.output->outcome.milliseconds});
}

Result<protocol::Reply> Resolver::reply_with(const std::shared_ptr<const JobOutput>& output,
                                             bool cached,
                                             const std::optional<RequestDigest>& request,
                                             const protocol::Envelope& envelope) {
  if (output->outcome.error) return *output->outcome.error;
  if (const std::size_t weight = weight_of(*output); request && weight <= memory_bytes / 8) {
    recent_.put(*request, output, weight);
  }
  return answer_from(*output, cached, envelope);
}

}  // namespace kiln
