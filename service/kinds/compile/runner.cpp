// Running a compile.

#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "service/kinds/compile/compile_task.hpp"
#include "service/kinds/compile/precompiler.hpp"
#include "service/kinds/explain.hpp"
#include "service/kinds/forked_runner.hpp"
#include "service/kinds/kernel_names.hpp"

namespace kiln {
namespace {

/// Reads the in-memory headers from the store.
Result<CompileJob> job_of(const Task& task) {
  const auto& details = std::any_cast<const CompileTask&>(task.details);
  CompileJob job = details.job;
  if (task.files) job.files.table = *task.files;
  std::size_t total = 0;
  for (const BlobDigest& layer : details.header_layers) {
    const auto bytes = task.blobs->get(layer);
    if (!bytes) {
      return Error{ErrorCode::busy,
                   "the in-memory headers were evicted while their job waited; try again"};
    }
    if (total += bytes->size(); total > limits::blob_bytes) {
      return Error{
          ErrorCode::too_large,
          fmt::format("the layers of in-memory headers are larger than the limit of {} MiB",
                      limits::blob_bytes / limits::mib)};
    }
    auto tree = KILN_TRY(decode_in_full<HeaderTree>(*bytes, "the tree of in-memory headers"));
    if (details.header_layers.size() > 1 && &layer == &details.header_layers.back()) {
      for (const auto& [name, text] : tree.files) job.files.top_layer.push_back(name);
    }
    job.files.headers.overlay(std::move(tree));
  }
  return job;
}

class CompileRunner final : public ForkedRunner {
 public:
  explicit CompileRunner(const RunnerSetup& setup)
      : ForkedRunner{setup}, toolkits_{setup.toolkits}, precompiler_{setup} {}

  std::optional<PrecompiledHeaderUse> foresee_precompiled_header(const Task& task) override {
    const auto server = toolkits_.fork_server_of(task.toolkit);
    const auto job = job_of(task);
    if (!server || !job) return std::nullopt;
    return precompiler_.foresee(*server, task, *job);
  }

 private:
  Result<worker::Job> load(const Task& task) override {
    remember_recipe(task.blobs->store(), task.tenant, task.recipe);
    return worker::Job(KILN_TRY(job_of(task)));
  }

  JobRun run_in_child(const std::shared_ptr<ForkServer>& server, const Task& task, worker::Job& job,
                      const worker::KeepWaiting& is_wanted) override {
    return precompiler_.run(server, task, job, blob_source(task), is_wanted);
  }

  JobSubject subject_of(const Task& task, const Record* made) const override {
    const CompileJob& job = std::any_cast<const CompileTask&>(task.details).job;
    NameList kernels = made ? kernels_in(*made) : NameList{};
    if (kernels.count == 0) {
      for (const std::string& name : job.names) kernels.add(name);
    }
    if (kernels.count == 0) kernels = kernels_declared_in(job.source);
    return {std::move(kernels), to_string(job.options.architectures.front())};
  }

  Toolkits& toolkits_;
  Precompiler precompiler_;
};

}  // namespace

std::unique_ptr<JobRunner> make_compile_runner(const RunnerSetup& setup) {
  return std::make_unique<CompileRunner>(setup);
}

}  // namespace kiln
