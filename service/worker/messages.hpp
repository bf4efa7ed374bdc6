#pragma once

// What kilnd and kiln-worker say to each other, in the encoding of core/base/codec.hpp.
//
//   control socket   kilnd: Start, then an empty message with two sockets for each child
//                    fork server: Started
//   ping socket      kilnd: sends it alone over the control socket
//                    fork server: an empty message
//   job socket       kilnd: Job, with the file of its precompiled header if it has one
//                    child: Progress, and for each digest kilnd: the bytes
//   watch socket     kilnd: closes it to kill the child
//                    fork server: Exit, once the child has ended or was stopped

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "compiler/compile_job.hpp"
#include "linker/linker.hpp"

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

struct JobLimits {
  std::uint64_t memory_bytes = 0;  ///< On top of what the fork server holds.
  std::uint64_t cpu_seconds = 0;
};

struct Start {
  ToolkitFiles files;
  JobLimits limits;
};

using Started = std::variant<protocol::ToolkitInfo, Error>;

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

}  // namespace kiln::worker
