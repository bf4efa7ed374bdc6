#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "core/protocol/protocol.hpp"

namespace kiln {

struct JobKind;
class JobRequest;
class JobRunner;
struct RunnerSetup;

enum class Encoding : std::uint8_t { binary, json };

/// Reads a request's body. Throws `Failure` if the body is malformed.
using ReadRequest = std::unique_ptr<JobRequest>(const JobKind&, std::string body, Encoding);
using MakeRunner = std::unique_ptr<JobRunner>(const RunnerSetup&);

/// All that the service knows of a kind of job outside that kind's folder.
struct JobKind {
  std::string_view name;    ///< Its route is POST /v1/NAME, and its metrics carry this label.
  std::string_view plural;  ///< Its counter in /v1/stats.
  /// Part of every key. Raise it when equal requests stop giving equal results.
  std::string_view schema;
  std::string_view tool;  ///< What does the work, as messages name it.
  /// Null if the tool is a program.
  protocol::LibraryInfo protocol::ToolkitInfo::* library;
  /// Whether its jobs' labels may hold handles, which a `read` token must not learn.
  bool label_has_handles;
  ReadRequest* read_request;
  MakeRunner* make_runner;  ///< Null if callers bring the results.

  bool runs_jobs() const { return make_runner != nullptr; }
  /// Its row in `job_kinds`.
  std::size_t index() const;
};

ReadRequest read_compile_request, read_link_request, read_step_request, read_command_request;
MakeRunner make_compile_runner, make_link_runner, make_step_runner;

inline constexpr std::array job_kinds{
    JobKind{"compile", "compiles", "2", "NVRTC", &protocol::ToolkitInfo::nvrtc, false,
            read_compile_request, make_compile_runner},
    JobKind{"link", "links", "1", "nvJitLink", &protocol::ToolkitInfo::nvjitlink, true,
            read_link_request, make_link_runner},
    JobKind{"step", "steps", "1", "nvcc", nullptr, false, read_step_request, make_step_runner},
};

/// A whole nvcc command is looked up as the others are. But no job runs on a miss, so it is not in
/// the table.
inline constexpr JobKind command_kind{"command", "commands",           "1",    "nvcc", nullptr,
                                      false,     read_command_request, nullptr};

inline std::size_t JobKind::index() const {
  return this - job_kinds.data();
}

consteval const JobKind& job_kind(std::string_view name) {
  return *std::ranges::find(job_kinds, name, &JobKind::name);
}

}  // namespace kiln
