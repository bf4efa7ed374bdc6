// Running a step.

#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "core/compression/compression.hpp"
#include "service/kinds/explain.hpp"
#include "service/kinds/job_runner.hpp"
#include "service/kinds/step/subject.hpp"
#include "service/pool/step_process.hpp"
#include "service/toolkits/step_tool_search.hpp"

namespace kiln {
namespace {

Result<std::map<std::string, std::string>> unpack_inputs(const protocol::StepRequest& request) {
  std::map<std::string, std::string> inputs;
  std::size_t room = limits::blob_bytes;
  for (const auto& [name, digest] : request.setting.inputs) {
    const std::string& frame = request.compressed_inputs.at(name);
    auto bytes = decompress(frame, room);
    if (!bytes || digest_of(*bytes) != digest) {
      return Error{
          ErrorCode::bad_request,
          fmt::format("{} does not match its digest, or takes the step's inputs past {} MiB",
                      quote(name), limits::blob_bytes / limits::mib)};
    }
    room -= bytes->size();
    inputs.emplace(name, *std::move(bytes));
  }
  return inputs;
}

std::uint32_t process_id_for(const ResultKey& key) {
  return (decode<std::uint32_t>(key.view().substr(0, 4)).value_or(0) >> 1U) | 1U;
}

/// Only what the tool would do on any node is stored. A failure is not: these tools report a lack
/// of memory as they do an error in the source.
JobEnding ending_of(worker::StepReply reply) {
  if (reply.status != 0) {
    return JobDeath{{ErrorCode::compile_error,
                     fmt::format("the tool ended with status {}", reply.status),
                     reply.log.substr(0, limits::log_bytes)}};
  }
  const std::string output = encode(reply.output);
  if (output.size() > limits::blob_bytes || reply.log.size() > limits::log_bytes) {
    reply.refusal = fmt::format("writes more than {} MiB, or prints more than {} MiB",
                                limits::blob_bytes / limits::mib, limits::log_bytes / limits::mib);
  }
  JobOutput stored;
  if (reply.refusal.empty()) {
    stored.outcome.log = std::move(reply.log);
    std::string frame = compress(output);
    const Record record{.kind = Kind::files, .blob = digest_of(frame)};
    stored.add({record, std::move(frame)});
  } else {
    stored.outcome.error = {ErrorCode::unsupported, "the tool " + reply.refusal};
  }
  return worker::JobReply{std::move(stored)};
}

class StepRunner final : public JobRunner {
 public:
  explicit StepRunner(const RunnerSetup& setup)
      : settings_{setup.settings}, activity_{setup.activity} {}

  Result<JobRun> run(const Task& task, const worker::KeepWaiting& is_wanted) override {
    const auto& step = std::any_cast<const StepTask&>(task.details);
    const protocol::StepRequest& request = *step.request;
    auto inputs = KILN_TRY(unpack_inputs(request));
    remember_recipe(task.blobs->store(), task.tenant, task.recipe);
    const worker::StepJob job{.tool = request.tool.name,
                              .setting = request.setting,
                              .inputs = std::move(inputs),
                              .process_id = process_id_for(task.key),
                              .limits = limits_of(settings_),
                              .needs_landlock = settings_.sandbox == SandboxMode::require};

    auto ending = run_step_process(step.tool, job, settings_, is_wanted);
    auto* reply = std::get_if<worker::StepReply>(&ending);
    const StepSubjects::Files none;
    JobSubject subject = subjects_.of(step, job.inputs, reply ? reply->output.files : none);
    const auto ended = [&](JobEnding how) {
      return JobRun{.ending = std::move(how), .subject = std::move(subject)};
    };
    if (fingerprint_of_tool(step.tool) != step.tool_stamp) {
      return ended(JobDeath{{ErrorCode::busy, "the tool was replaced meanwhile; try again"}});
    }
    if (reply) return ended(ending_of(std::move(*reply)));
    activity_.count("worker_deaths");
    return ended(std::get<JobDeath>(std::move(ending)));
  }

 private:
  const WorkerSettings settings_;
  Activity& activity_;
  StepSubjects subjects_;
};

}  // namespace

std::unique_ptr<JobRunner> make_step_runner(const RunnerSetup& setup) {
  return std::make_unique<StepRunner>(setup);
}

}  // namespace kiln
