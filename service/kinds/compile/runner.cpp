// Running a compile.

#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "service/kinds/compile/compile_task.hpp"
#include "service/kinds/compile/precompiler.hpp"
#include "service/kinds/explain.hpp"
#include "service/kinds/forked_runner.hpp"

namespace kiln {
namespace {

class CompileRunner final : public ForkedRunner {
 public:
  explicit CompileRunner(const RunnerSetup& setup)
      : ForkedRunner{setup},
        precompiler_{setup.settings.pch_memory, setup.retirements, setup.activity} {}

 private:
  Result<worker::Job> load(const Task& task) override {
    const auto& compile = std::any_cast<const CompileTask&>(task.details);
    remember_recipe(task.blobs->store(), task.tenant, task.recipe);
    CompileJob job = compile.job;
    if (compile.header_tree) {
      const auto bytes = task.blobs->get(*compile.header_tree);
      if (!bytes) {
        return Error{ErrorCode::busy,
                     "the in-memory headers were evicted while their job waited; try again"};
      }
      job.files.headers =
          KILN_TRY(decode_in_full<HeaderTree>(*bytes, "the tree of in-memory headers"));
    }
    if (task.files) job.files.table = *task.files;
    return job;
  }

  JobRun run_in_child(const std::shared_ptr<ForkServer>& server, const Task& task, worker::Job& job,
                      const worker::KeepWaiting& is_wanted) override {
    if (task.recache) return {server->run(job, blob_source(task), is_wanted)};
    return precompiler_.run(server, task.tenant, job, blob_source(task), is_wanted);
  }

  Precompiler precompiler_;
};

}  // namespace

std::unique_ptr<JobRunner> make_compile_runner(const RunnerSetup& setup) {
  return std::make_unique<CompileRunner>(setup);
}

}  // namespace kiln
