#pragma once

#include "service/kinds/task.hpp"
#include "service/metrics/activity.hpp"
#include "service/pool/fork_server.hpp"

namespace kiln {

/// What a kind's runner may keep references to.
struct RunnerSetup {
  const WorkerSettings& settings;
  const Retirements& retirements;
  Activity& activity;
};

/// One try at a job, in one child of a fork server.
struct JobRun {
  JobEnding ending;
  /// A precompiled header's first success, or its first error. Those are always audited.
  bool is_first_use = false;
};

/// Gives a child the bytes that it asks for by digest. It may outlive the task.
inline HeaderSource blob_source(const Task& task) {
  return [blobs = task.blobs](const BlobDigest& digest) { return blobs->get(digest); };
}

/// Runs the jobs of one kind. A node has one for each kind, which all threads share. Calls block.
class JobRunner {
 public:
  virtual ~JobRunner() = default;

  /// Reads the bytes that the task only names. This is left until now, since a hit needs none.
  virtual Result<worker::Job> load(const Task& task) = 0;

  /// Compiles override this to add a precompiled header. It may change `job`, but must restore it.
  virtual JobRun run(const std::shared_ptr<ForkServer>& server, const Task& task, worker::Job& job,
                     const worker::KeepWaiting& is_wanted) {
    return {server->run(job, blob_source(task), is_wanted)};
  }
};

}  // namespace kiln
