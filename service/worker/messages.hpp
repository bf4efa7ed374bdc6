#pragma once

// What kilnd and kiln-worker say to each other, in the encoding of core/base/codec.hpp.
//
//   control socket   kilnd: Start, then an empty message with two sockets for each child
//                    fork server: Started
//   ping socket      kilnd: sends it alone over the control socket
//                    fork server: an empty message
//   job socket       kilnd: Preparation, and then Job, each with the file of a precompiled header
//                           if there is one
//                    child: Progress, and for each digest kilnd: the bytes
//   watch socket     kilnd: closes it to kill the child
//                    fork server: Exit, once the child has ended or was stopped
//
// A step's process has only a control socket, on which kilnd sends StepJob and gets StepReply.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "compiler/compile_job.hpp"
#include "core/protocol/step.hpp"
#include "linker/linker.hpp"
#include "service/worker/job_limits.hpp"

namespace kiln::worker {

constexpr int control_descriptor = 3;
/// The exit status of a child that could not allocate.
constexpr int out_of_memory_status = 112;

/// Where a toolkit keeps its parts. A path is empty if the part is missing.
struct ToolkitFiles {
  std::string directory;
  std::string nvrtc;
  std::string builtins;
  LinkerFiles linker;
  std::vector<std::string> include_directories;
  /// The directories whose `include` belongs to the toolkit, also those that are yet to be made.
  std::vector<std::string> roots;
};

struct Start {
  ToolkitFiles files;
  JobLimits limits;
};

using Started = std::variant<protocol::ToolkitInfo, Error>;

/// What a spare child does until its job comes.
struct Preparation {
  bool has_time = false;             ///< If not, the job follows at once.
  std::uint64_t pch_heap_bytes = 0;  ///< As in the `PchPlan` of the header that the job will use.
};

using Job = std::variant<CompileJob, LinkJob>;

struct JobReply {
  JobOutput output;
  PchPlan pch_plan;  ///< From a job that makes a precompiled header: how other jobs use it.
};

/// The job is done, or wants the bytes of a header.
using Progress = std::variant<JobReply, BlobDigest>;

struct Exit {
  std::uint32_t wait_status = 0;
  std::string stderr_tail;  ///< The end of what the child wrote to stderr.
};

struct StepJob {
  std::string tool;
  protocol::StepSetting setting;
  std::map<std::string, std::string> inputs;  ///< The bytes of `setting.inputs`.
  std::uint32_t process_id = 0;               ///< What the tool is told.
  JobLimits limits;
  bool needs_landlock = false;  ///< A step always needs seccomp.
};

struct StepReply {
  std::uint8_t status = 0;
  std::string refusal;  ///< What the tool did that only the caller can do, such as "opens 'x'".
  std::string log;
  protocol::StepOutput output;  ///< Only after a status of 0 and no refusal.
};

}  // namespace kiln::worker
