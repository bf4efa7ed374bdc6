#pragma once

#include "service/kinds/job_runner.hpp"

namespace kiln {

/// Gives a child the bytes that it asks for by digest. It may outlive the task.
inline HeaderSource blob_source(const Task& task) {
  return [blobs = task.blobs](const BlobDigest& digest) { return blobs->get(digest); };
}

/// Runs jobs whose tool is a library, each in a child of its toolkit's fork server.
class ForkedRunner : public JobRunner {
 public:
  explicit ForkedRunner(const RunnerSetup& setup)
      : toolkits_{setup.toolkits}, activity_{setup.activity} {}

  /// Tries once more if something other than the job itself killed it.
  Result<JobRun> run(const Task& task, const worker::KeepWaiting& is_wanted) final;

 private:
  Result<JobRun> run_with_retry(const Task& task, const worker::KeepWaiting& is_wanted);

  /// Reads the bytes that the task only names. This is left until now, since a hit needs none.
  virtual Result<worker::Job> load(const Task& task) = 0;
  /// The job's kernels and target. `made` is null if it failed.
  virtual JobSubject subject_of(const Task& task, const Record* made) const = 0;

  /// Compiles override this to add a precompiled header. It may change `job`, but must restore it.
  virtual JobRun run_in_child(const std::shared_ptr<ForkServer>& server, const Task& task,
                              worker::Job& job, const worker::KeepWaiting& is_wanted) {
    return {server->run(job, blob_source(task), is_wanted)};
  }

  Toolkits& toolkits_;
  Activity& activity_;
};

}  // namespace kiln
