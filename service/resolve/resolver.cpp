#include "service/resolve/resolver.hpp"

#include "core/base/codec.hpp"
#include "linker/policy/input_names.hpp"
#include "service/kinds/explain.hpp"

namespace kiln {
namespace {

/// A job takes a path that the file table does not answer for as absent. So its outcome is the
/// caller's only if the table answers for every path that the job looked up. Empty if so, and
/// otherwise the need or error to send.
std::optional<Result<Resolution>> check_read_set(const Task& task, const JobResult& result) {
  Comparison comparison = compare((*result.output)->outcome.reads, task.files.get());
  if (!comparison.different.empty()) return Error{.message = "a job misread its files"};
  if (!comparison.unanswered.empty()) {
    return Resolution{
        protocol::Need{.paths = std::move(comparison.unanswered), .ran_job = result.ran_job}};
  }
  if (comparison.withheld.empty()) return std::nullopt;
  return Error{ErrorCode::header_withheld,
               fmt::format("the compile looks for {}, which the client did not send",
                           quote(comparison.withheld.front()))};
}

boost::asio::awaitable<Result<Toolkits::List>> no_toolkits() {
  co_return std::make_shared<Toolkits::List::element_type>();
}

/// Puts the caller's own names for the inputs into a log or an error.
Result<Resolution> with_input_labels(Result<Resolution> resolution, const JobRequest& request) {
  auto* answer = resolution ? std::get_if<protocol::Answer>(&resolution->reply) : nullptr;
  if (resolution && (!answer || answer->log.empty())) return resolution;
  const std::vector<std::string> labels = request.input_labels();
  if (labels.empty()) return resolution;
  if (!resolution) return with_labels(resolution.error(), labels);
  answer->log = with_labels(answer->log, labels);
  return resolution;
}

}  // namespace

Resolver::Awaitable<Result<Resolution>> Resolver::resolve(const Requester& requester,
                                                          JobRequest& request) {
  auto toolkits = co_await toolkits_for(requester, request);
  if (!toolkits) co_return toolkits.error();
  Round round{requester, request, *std::move(toolkits)};

  const std::optional<RequestDigest> digest = digest_for_repeats(round);
  if (auto recent = digest && !request.envelope.recache ? recent_.find(*digest) : std::nullopt) {
    auto repeated = co_await reply(round, *std::move(recent), Tier::memory);
    if (repeated) co_return with_input_labels(*std::move(repeated), request);
  }

  if (const std::string& set = request.envelope.set; !set.empty()) {
    if (auto checked = check_set_name(set); !checked) co_return checked.error();
  }
  // A result that turns out to be evicted or damaged is a miss at the next try.
  for (int tries = 0; tries < 3; ++tries) {
    auto resolution = co_await look_up_or_run(round, digest);
    if (resolution) co_return with_input_labels(*std::move(resolution), request);
  }
  co_return Error{ErrorCode::busy, "the result was evicted before it could be sent; try again"};
}

Resolver::Awaitable<Result<Toolkits::List>> Resolver::toolkits_for(const Requester& requester,
                                                                   const JobRequest& request) {
  if (!request.kind.runs_jobs()) return no_toolkits();
  if (const auto* tool = request.step_tool()) return offer_.toolkit_with(*tool);
  return offer_.toolkits_for(requester.toolkit_places, request.toolkit_name());
}

std::optional<Resolver::RequestDigest> Resolver::digest_for_repeats(const Round& round) const {
  const auto encoded = round.request.encoded();
  if (!encoded) return std::nullopt;
  KeyBuilder key;
  key.add("tenant", round.requester.tenant.name).add(round.request.kind.name, *encoded);
  for (const auto& toolkit : *round.toolkits) key.add("toolkit", toolkit.fingerprint);
  // A repeat with the same set has already joined it. In the same generation of the store, its
  // handles are still stored.
  key.add("set", round.request.envelope.set);
  key.add("store", std::to_string(tiers_.store().generation()));
  return key.finish<RequestDigest>();
}

Resolver::Awaitable<std::optional<Result<Resolution>>> Resolver::look_up_or_run(
    Round& round, std::optional<RequestDigest> digest) {
  auto lookup = co_await search_.search(round);
  if (!lookup) co_return lookup.error();
  if (auto* need = std::get_if<protocol::Need>(&*lookup)) co_return Resolution{std::move(*need)};
  const Task& task = *round.task;
  if (round.remembered && !task.recache) {
    replayer_.note_request(round, !std::holds_alternative<Hit>(*lookup));
  }

  Output output;
  std::optional<Tier> tier;
  if (auto* hit = std::get_if<Hit>(&*lookup)) {
    if (hit->tier == Tier::disk) tiers_.republish_if_missing(task, hit->output);
    if (!hit->is_most_recent) writer_.touch_later(task, hit->output);
    output = std::move(hit->output);
    tier = hit->tier;
  } else if (!task.kind->runs_jobs()) {
    co_return Resolution{protocol::Need{.wants_result = round.requester.may_publish}};
  } else {
    const JobCause cause{std::get<MissReason>(*lookup), round.requester.caller()};
    JobResult result = co_await scheduler_.run(round.task, cause);
    if (result.ran_job) activity_.miss(task.tenant, cause.reason);
    if (!result.output) co_return result.output.error();
    if (auto instead = check_read_set(task, result)) co_return instead;
    output = *std::move(result.output);
    if (!result.ran_job) tier = Tier::flight;
  }

  if (round.remembered) replayer_.note_answer(round, !tier);
  if (output->outcome.error) {
    count_hit(round, tier, output->outcome.milliseconds);
    co_return *output->outcome.error;
  }
  join_working_set(round, output->outcome);
  if (const std::size_t weight = weight_of(*output); digest && weight <= memory_tier_bytes / 8) {
    recent_.put(*digest, output, weight);
  }
  auto resolution = co_await reply(round, std::move(output), tier);
  if (!resolution) co_return std::nullopt;
  co_return *std::move(resolution);
}

void Resolver::join_working_set(const Round& round, const Outcome& outcome) {
  const JobRequest& request = round.request;
  if (request.envelope.set.empty()) return;
  // A log that needs each caller's labels cannot be handed out ahead of the request.
  const bool needs_labels = !outcome.log.empty() && !request.input_labels().empty();
  std::string reads = encode(outcome.reads);
  SetMember member{.key = round.task->key,
                   .reads = digest_of(reads),
                   .inputs = needs_labels ? std::nullopt : round.inputs_digest,
                   .toolkit = round.task->toolkit,
                   .release = std::string{kiln_version()},
                   .version = digest_of(std::to_string(outcome.epoch) + encode(outcome.handles))};
  if (!request.step_tool() && !offer_.is_for_any_caller(request.toolkit_name())) {
    for (const auto& toolkit : *round.toolkits) {
      member.toolkits_offered.push_back(toolkit.fingerprint);
    }
  }
  if (round.remembered) {
    member.request = round.remembered->digest;
    member.target = round.remembered->target;
    replayer_.remember(round, std::move(reads));
  }
  sets_.join(round.task->tenant, request.envelope.set, std::move(member));
}

Resolver::Awaitable<std::optional<Resolution>> Resolver::reply(const Round& round, Output output,
                                                               std::optional<Tier> tier) {
  const protocol::Envelope& envelope = round.request.envelope;
  const std::uint32_t milliseconds = output->outcome.milliseconds;
  protocol::Answer answer{.cached = tier && !envelope.after_job,
                          .log = output->outcome.log,
                          .options = output->outcome.options,
                          .job_milliseconds = milliseconds,
                          .precompiled_header = output->outcome.precompiled_header};
  for (const Product& product : output->products) answer.products.push_back({product.record});
  if (envelope.wants_dependencies) set_dependencies(answer, output->outcome.reads);

  Resolution resolution{std::move(answer)};
  if (envelope.wants_bytes) {
    std::vector<Handle> handles = output->outcome.handles;
    SharedProducts known{output, &output->products};
    output.reset();  // So that `acquire` can free the bytes while it waits for memory.
    resolution.products = co_await products_.acquire(round.requester.tenant, std::move(handles),
                                                     std::move(known), round.requester.memory);
    if (!resolution.products) co_return std::nullopt;
  }
  count_hit(round, tier, milliseconds);
  co_return resolution;
}

void Resolver::count_hit(const Round& round, std::optional<Tier> tier,
                         std::uint32_t job_milliseconds) {
  if (!tier || round.request.envelope.after_job) return;
  activity_.hit(round.requester.tenant, *tier, std::chrono::milliseconds{job_milliseconds});
  if (&round.request.kind == &command_kind) activity_.count("command_hits");
}

Resolver::Awaitable<Result<void>> Resolver::publish(const Requester& requester, JobRequest& request,
                                                    JobOutput output) {
  if (const std::string& set = request.envelope.set; !set.empty()) {
    if (auto checked = check_set_name(set); !checked) co_return checked.error();
  }
  Round round{requester, request, *co_await no_toolkits()};
  if (auto planned = co_await search_.search(round); !planned) co_return planned.error();
  const Task& task = *round.task;
  const auto store = [&] {
    // Of two outcomes with one read set, the first stays unless it is retired.
    Retirements& retirements = tiers_.store().retirements();
    const bool replaces =
        task.recache &&
        std::ranges::count(tiers_.all_outcomes(task), output.outcome.reads, &Outcome::reads) > 0;
    output.outcome.epoch =
        replaces ? retirements.retire(task.tenant, task.key) : retirements.epoch(task.tenant);
    remember_recipe(tiers_.store(), task.tenant, task.recipe);
    return tiers_.put(task, std::move(output)).outcome;
  };
  join_working_set(round, co_await offload(writer_.threads(), store));
  activity_.count("commands_published");
  co_return Result<void>{};
}

Resolver::Awaitable<Result<protocol::ExplainReply>> Resolver::explain(const Requester& requester,
                                                                      JobRequest& request) {
  auto toolkits = co_await toolkits_for(requester, request);
  if (!toolkits) co_return toolkits.error();
  Round round{requester, request, *std::move(toolkits)};
  // This copies a hit from the shared tier into the store, where the explanation sees it.
  auto lookup = co_await search_.search(round);
  if (!lookup) co_return lookup.error();
  auto* need = std::get_if<protocol::Need>(&*lookup);
  if (need && (!round.task || !need->paths.empty())) co_return std::move(*need);
  const auto compare_recipes = [&] {
    auto reply = kiln::explain(tiers_.store(), *round.task);
    auto* explained = std::get_if<protocol::Explained>(&reply);
    if (explained && !explained->would_hit && request.kind.runs_jobs()) {
      explained->precompiled_header =
          scheduler_.runner_of(request.kind).foresee_precompiled_header(*round.task);
    }
    return reply;
  };
  co_return co_await offload(tiers_.disk_threads(), compare_recipes);
}

}  // namespace kiln
