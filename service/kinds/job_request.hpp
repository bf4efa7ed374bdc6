#pragma once

#include <span>
#include <variant>

#include "core/protocol/step.hpp"
#include "core/protocol/working_set.hpp"
#include "service/kinds/task.hpp"

namespace kiln {

/// A request of any kind of job, as it was read from its body.
class JobRequest {
 public:
  /// A task, or what the caller must send before there can be one.
  using Plan = Result<std::variant<Task, protocol::Need>>;

  JobRequest(const JobKind& of_kind, protocol::Envelope in_envelope)
      : kind{of_kind}, envelope{std::move(in_envelope)} {}
  virtual ~JobRequest() = default;

  /// Checks the request, chooses one of `toolkits` and makes the key. May block on the store.
  virtual Plan plan(const RequestBlobs& blobs,
                    std::span<const protocol::ToolkitInfo> toolkits) const = 0;
  /// Whether `plan` takes long or writes to the store, and so must not hold up lookups.
  virtual bool is_slow_to_plan() const = 0;

  /// As in `protocol::ToolkitChoice`.
  virtual std::string_view toolkit_name() const = 0;
  /// If set, `plan` gets this tool as its only toolkit: see `StepToolSearch::find`.
  virtual const protocol::StepTool* step_tool() const { return nullptr; }
  /// All but the envelope, to recognise a repeat by. Empty if too large for an I/O thread to hash.
  virtual std::optional<std::string> encoded() const = 0;
  /// What a client looks for among a working set's results, if it ever does.
  virtual std::optional<InputsDigest> inputs_digest() const = 0;

  /// What a working set remembers, to run the job again ahead of its request.
  virtual const protocol::CompileInputs* replayable() const { return nullptr; }

  /// The products of earlier jobs that this one takes.
  virtual std::vector<Handle> input_handles() const { return {}; }
  /// What this caller calls the inputs, if stored logs and errors only number them.
  virtual std::vector<std::string> input_labels() const { return {}; }

  const JobKind& kind;
  protocol::Envelope envelope;
};

}  // namespace kiln
