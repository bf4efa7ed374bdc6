#include "service/kinds/link/link_task.hpp"

#include <set>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/binary/inspect.hpp"
#include "core/binary/ptx.hpp"
#include "core/source/source_text.hpp"
#include "linker/policy/compatibility.hpp"
#include "service/toolkits/toolkit_choice.hpp"

namespace kiln {
namespace {

using protocol::ToolkitInfo;

/// Raise it when the same plan and inputs come to give another outcome.
constexpr std::string_view link_schema = "1";

Error gone(std::size_t index) {
  return {ErrorCode::handle_gone,
          fmt::format("{} is not in the cache; compile or send it again", input_name(index))};
}

/// Describes a file. PTX is text, so it stands for its clean form however it was saved.
Result<Record> describe_file(Store& store, const Tenant& tenant, std::string_view bytes) {
  auto record = describe(bytes);
  if (record && record->kind != Kind::ptx) return record;
  std::string text = decode_text(bytes);
  if (!is_ptx(text)) return record;
  text.erase(text.find_last_not_of('\0') + 1);
  if (text == bytes) return record;
  store.put_blob(tenant, text);
  return describe(text);
}

/// Empty if the bytes are missing. A note spares later links from reading them.
Result<std::optional<Record>> record_of_file(const RequestBlobs& blobs, const BlobDigest& digest) {
  Store& store = blobs.store();
  const Tenant& tenant = blobs.tenant();
  const auto key =
      KeyBuilder{}.add("record of file", digest).add("schema", link_schema).finish<NoteKey>();
  if (const auto note = store.note(tenant, key)) {
    auto record = decode<Record>(*note);
    if (record && blobs.has(record->blob)) return record;
  }
  const auto bytes = blobs.get(digest);
  if (!bytes) return std::optional<Record>{};
  auto record = describe_file(store, tenant, *bytes);
  if (!record) return record.error();
  store.put_note(tenant, key, encode(*record));
  return std::optional{std::move(*record)};
}

struct Inputs {
  std::vector<Record> records;
  std::set<BlobDigest> missing;
};

Result<Inputs> find_inputs(const RequestBlobs& blobs, std::span<const protocol::LinkInput> inputs) {
  Inputs found;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto* handle = std::get_if<Handle>(&inputs[i].content)) {
      auto record = blobs.store().record(blobs.tenant(), *handle);
      if (!record) return gone(i);
      found.records.push_back(std::move(*record));
      continue;
    }
    const auto& digest = std::get<BlobDigest>(inputs[i].content);
    auto record = record_of_file(blobs, digest);
    if (!record) {
      return Error{record.error().code,
                   fmt::format("{}: {}", input_name(i), record.error().message)};
    }
    if (*record) {
      found.records.push_back(std::move(**record));
    } else {
      found.missing.insert(digest);
    }
  }
  return found;
}

Result<LinkWishes> wishes_of(const protocol::LinkRequest& request) {
  auto options = parse_link_options(request.options);
  if (!options) return options.error();
  LinkWishes wishes{.options = std::move(*options), .emit = request.emit, .keep = request.keep};
  if (!request.gpu.empty()) {
    const auto gpu = parse_architecture(request.gpu);
    if (!gpu) return gpu.error();
    wishes.gpu = *gpu;
  }
  return wishes;
}

/// The caller's choice. Without one: the toolkit that made the inputs, its major version, any.
std::vector<std::string> toolkits_to_try(const std::string& named, std::span<const Record> inputs) {
  const Version made_by = newest_toolkit(inputs);
  if (!named.empty() || !made_by) return {named};
  const bool exact = std::ranges::any_of(
      inputs, [&](const Record& input) { return input.toolkit == to_string(made_by); });
  const bool vague = std::ranges::any_of(
      inputs, [&](const Record& input) { return input.toolkit == std::to_string(made_by.major); });
  if (exact && !vague) return {to_string(made_by), std::to_string(made_by.major), ""};
  return {std::to_string(made_by.major), ""};
}

struct Decision {
  const ToolkitInfo* toolkit;
  LinkPlan plan;
};

/// Takes the first toolkit that the policy allows. If there is none, the refusal of the first that
/// exists says the most.
Result<Decision> decide(const LinkWishes& wishes, std::span<const Record> inputs,
                        const protocol::ToolkitChoice& choice,
                        std::span<const ToolkitInfo> toolkits) {
  const auto targets = link_targets(wishes, inputs);
  if (!targets) return targets.error();
  std::optional<Error> refusal;
  Error absence;
  for (const std::string& name : toolkits_to_try(choice.name, inputs)) {
    const auto toolkit =
        choose_toolkit(toolkits, {name, choice.driver}, std::ranges::max(*targets), job_kinds[1]);
    if (!toolkit) {
      absence = toolkit.error();
      continue;
    }
    const ToolkitInfo& info = **toolkit;
    auto plan = decide_link(wishes, inputs, {info.nvjitlink.version, info.nvfatbin.version});
    if (plan) return Decision{&info, std::move(*plan)};
    if (!refusal) refusal = plan.error();
  }
  return refusal.value_or(absence);
}

ResultKey key_of(const Decision& decision, std::span<const Record> inputs) {
  KeyBuilder key;
  key.add("link", link_schema)
      .add("toolkit", decision.toolkit->fingerprint)
      .add("plan", encode(decision.plan));
  for (const Record& input : inputs) key.add("input", handle_of(input));
  return key.finish<ResultKey>();
}

Result<LinkJob> fetch_job(const RequestBlobs& blobs, std::span<const Record> inputs,
                          const LinkPlan& plan) {
  LinkJob job{.plan = plan};
  std::size_t total = 0;
  for (const Record& input : inputs) {
    auto bytes = blobs.get(input.blob);
    if (!bytes) return gone(job.inputs.size());
    total += bytes->size();
    if (total > limits::job_bytes) {
      return Error{ErrorCode::too_large, fmt::format("a link takes at most {} MiB of input",
                                                     limits::job_bytes / limits::mib)};
    }
    job.inputs.push_back({input, std::move(*bytes)});
  }
  return job;
}

}  // namespace

std::vector<std::string> labels_of(const protocol::LinkRequest& request) {
  std::vector<std::string> labels;
  labels.reserve(request.inputs.size());
  for (const protocol::LinkInput& input : request.inputs) {
    labels.push_back(input.label.empty() ? fmt::format("input {}", labels.size() + 1)
                                         : printable(input.label.substr(0, limits::path_bytes)));
  }
  return labels;
}

Result<std::variant<LinkTask, protocol::Need>> plan_link(
    const std::shared_ptr<const RequestBlobs>& blobs, const protocol::LinkRequest& request,
    std::span<const ToolkitInfo> toolkits) {
  if (request.inputs.size() > limits::link_inputs) {
    return Error{ErrorCode::too_large,
                 fmt::format("a link takes at most {} inputs", limits::link_inputs)};
  }
  const auto wishes = wishes_of(request);
  if (!wishes) return wishes.error();
  const std::vector<std::string> labels = labels_of(request);
  auto inputs = find_inputs(*blobs, request.inputs);
  if (!inputs) return with_labels(inputs.error(), labels);
  if (!inputs->missing.empty()) {
    return protocol::Need{.blobs = {inputs->missing.begin(), inputs->missing.end()}};
  }
  auto decision = decide(*wishes, inputs->records, request.toolkit, toolkits);
  if (!decision) return with_labels(decision.error(), labels);

  LinkTask task{.toolkit = decision->toolkit,
                .key = key_of(*decision, inputs->records),
                .label = labels.size() == 1
                             ? labels.front()
                             : fmt::format("{} and {} more", labels.front(), labels.size() - 1)};
  task.make_job = [blobs, records = std::move(inputs->records), plan = std::move(decision->plan)] {
    return fetch_job(*blobs, records, plan);
  };
  return task;
}

}  // namespace kiln
