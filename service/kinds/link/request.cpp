// Planning a link.

#include <set>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"
#include "core/binary/ptx.hpp"
#include "core/source/source_text.hpp"
#include "linker/policy/compatibility.hpp"
#include "service/kinds/job_request.hpp"
#include "service/kinds/link/json_request.hpp"
#include "service/kinds/link/link_task.hpp"
#include "service/toolkits/toolkit_choice.hpp"

namespace kiln {
namespace {

using protocol::ToolkitInfo;

constexpr std::string_view link_schema = job_kind("link").schema;

/// PTX is decoded first, so that it gets the same handle however it was saved.
Result<Record> inspect_file(Store& store, const Tenant& tenant, std::string_view bytes) {
  auto record = inspect_binary(bytes);
  if (record && record->kind != Kind::ptx) return record;
  std::string text = decode_text(bytes);
  if (!is_ptx(text)) return record;
  text.erase(text.find_last_not_of('\0') + 1);
  if (text == bytes) return record;
  store.put_blob(tenant, text);
  return inspect_binary(text);
}

/// Empty if the file's bytes are missing. The record is kept in a note of the store, so that a
/// later link of the same file need not read it.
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
  auto record = KILN_TRY(inspect_file(store, tenant, *bytes));
  store.put_note(tenant, key, encode(record));
  return std::optional{std::move(record)};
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
      if (!record) return input_is_gone(i);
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

Result<LinkSpec> spec_of(const protocol::LinkRequest& request) {
  auto options = KILN_TRY(parse_link_options(request.options));
  LinkSpec spec{.options = std::move(options), .emit = request.emit, .keep = request.keep};
  if (!request.gpu.empty()) spec.gpu = KILN_TRY(parse_architecture(request.gpu));
  return spec;
}

/// Names of toolkits, best first. Unless the caller names one, they are the version that made the
/// inputs, then its major version, then any.
std::vector<std::string> toolkits_to_try(const std::string& named, std::span<const Record> inputs) {
  const Version made_by = newest_toolkit(inputs);
  if (!named.empty() || !made_by) return {named};
  const bool has_full_version = std::ranges::any_of(
      inputs, [&](const Record& input) { return input.toolkit == to_string(made_by); });
  const bool has_major_only = std::ranges::any_of(
      inputs, [&](const Record& input) { return input.toolkit == std::to_string(made_by.major); });
  if (has_full_version && !has_major_only)
    return {to_string(made_by), std::to_string(made_by.major), ""};
  return {std::to_string(made_by.major), ""};
}

struct Decision {
  const ToolkitInfo* toolkit;
  LinkPlan plan;
};

/// Takes the first toolkit that the link policy allows. If it allows none, the error is its refusal
/// of the best toolkit that the service has.
Result<Decision> decide(const LinkSpec& spec, std::span<const Record> inputs,
                        const protocol::ToolkitChoice& choice,
                        std::span<const ToolkitInfo> toolkits) {
  const auto targets = KILN_TRY(link_targets(spec, inputs));
  std::optional<Error> refusal;
  Error absence;
  for (const std::string& name : toolkits_to_try(choice.name, inputs)) {
    const auto toolkit = choose_toolkit(toolkits, {name, choice.driver}, std::ranges::max(targets),
                                        job_kind("link"));
    if (!toolkit) {
      absence = toolkit.error();
      continue;
    }
    const ToolkitInfo& info = **toolkit;
    auto plan = decide_link(spec, inputs, {info.nvjitlink.version, info.nvfatbin.version});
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

class LinkJobRequest final : public JobRequest {
 public:
  LinkJobRequest(const JobKind& of_kind, protocol::LinkRequest request)
      : JobRequest{of_kind, std::exchange(request.envelope, {})},
        request_{std::move(request)},
        has_uploads_{!envelope.blobs.empty()} {}

  Plan plan(const RequestBlobs& blobs, std::span<const ToolkitInfo> toolkits) const override {
    if (request_.inputs.size() > limits::link_inputs) {
      return Error{ErrorCode::too_large,
                   fmt::format("a link takes at most {} inputs", limits::link_inputs)};
    }
    const auto spec = KILN_TRY(spec_of(request_));
    auto inputs = KILN_TRY(find_inputs(blobs, request_.inputs));
    if (!inputs.missing.empty()) {
      return protocol::Need{.blobs = {inputs.missing.begin(), inputs.missing.end()}};
    }
    auto decision = KILN_TRY(decide(spec, inputs.records, request_.toolkit, toolkits));

    const std::vector<std::string> labels = input_labels();
    return Task{.key = key_of(decision, inputs.records),
                .toolkit = decision.toolkit->fingerprint,
                .label = labels.size() == 1
                             ? labels.front()
                             : fmt::format("{} and {} more", labels.front(), labels.size() - 1),
                .details = LinkTask{std::move(inputs.records), std::move(decision.plan)}};
  }

  /// Planning stores the record of each uploaded file.
  bool is_slow_to_plan() const override { return has_uploads_; }
  std::string_view toolkit_name() const override { return request_.toolkit.name; }
  std::optional<std::string> encoded() const override { return encode(request_); }
  std::optional<InputsDigest> inputs_digest() const override { return digest_of(request_); }

  std::vector<Handle> input_handles() const override {
    std::vector<Handle> handles;
    for (const protocol::LinkInput& input : request_.inputs) {
      if (const auto* handle = std::get_if<Handle>(&input.content)) handles.push_back(*handle);
    }
    return handles;
  }

  std::vector<std::string> input_labels() const override {
    std::vector<std::string> labels;
    labels.reserve(request_.inputs.size());
    for (const protocol::LinkInput& input : request_.inputs) {
      labels.push_back(input.label.empty() ? fmt::format("input {}", labels.size() + 1)
                                           : printable(input.label.substr(0, limits::path_bytes)));
    }
    return labels;
  }

 private:
  protocol::LinkRequest request_;
  bool has_uploads_;
};

}  // namespace

std::unique_ptr<JobRequest> read_link_request(const JobKind& kind, std::string body,
                                              Encoding encoding) {
  return std::make_unique<LinkJobRequest>(kind,
                                          read_body(std::move(body), encoding, link_from_json));
}

}  // namespace kiln
