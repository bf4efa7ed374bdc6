// Running a compile.

#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "service/kinds/compile/compile_task.hpp"
#include "service/kinds/compile/precompiler.hpp"
#include "service/kinds/explain.hpp"
#include "service/kinds/forked_runner.hpp"

namespace kiln {
namespace {

/// Without the in-memory headers, which have to be read from the store.
CompileJob job_of(const Task& task) {
  CompileJob job = std::any_cast<const CompileTask&>(task.details).job;
  if (task.files) job.files.table = *task.files;
  return job;
}

class CompileRunner final : public ForkedRunner {
 public:
  explicit CompileRunner(const RunnerSetup& setup)
      : ForkedRunner{setup}, toolkits_{setup.toolkits}, precompiler_{setup} {}

  std::optional<PrecompiledHeaderUse> foresee_precompiled_header(const Task& task) override {
    const auto server = toolkits_.fork_server_of(task.toolkit);
    if (!server) return std::nullopt;
    return precompiler_.foresee(*server, task, job_of(task));
  }

 private:
  Result<worker::Job> load(const Task& task) override {
    remember_recipe(task.blobs->store(), task.tenant, task.recipe);
    CompileJob job = job_of(task);
    if (const auto& header_tree = std::any_cast<const CompileTask&>(task.details).header_tree) {
      const auto bytes = task.blobs->get(*header_tree);
      if (!bytes) {
        return Error{ErrorCode::busy,
                     "the in-memory headers were evicted while their job waited; try again"};
      }
      job.files.headers =
          KILN_TRY(decode_in_full<HeaderTree>(*bytes, "the tree of in-memory headers"));
    }
    return job;
  }

  JobRun run_in_child(const std::shared_ptr<ForkServer>& server, const Task& task, worker::Job& job,
                      const worker::KeepWaiting& is_wanted) override {
    return precompiler_.run(server, task, job, blob_source(task), is_wanted);
  }

  Toolkits& toolkits_;
  Precompiler precompiler_;
};

}  // namespace

std::unique_ptr<JobRunner> make_compile_runner(const RunnerSetup& setup) {
  return std::make_unique<CompileRunner>(setup);
}

}  // namespace kiln
