#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "cache/store.hpp"

namespace kiln {

enum class JobKind : std::uint8_t { compile, link };
enum class Tier : std::uint8_t { memory, disk, shared, flight };
enum class MissReason : std::uint8_t { new_inputs, headers_changed, evicted };

struct FinishedJob {
  JobKind kind = JobKind::compile;
  Tenant tenant;
  std::string label;  ///< The caller's text: the program's name, or the link's inputs.
  std::chrono::microseconds queued{};
  std::chrono::microseconds ran{};
  std::optional<ErrorCode> error;
  std::string log;
};

/// Counts what the service does. Safe to share between threads, and cheap enough for every hit.
class Activity {
 public:
  void hit(Tier tier, std::chrono::milliseconds saved);
  void miss(MissReason reason);
  void job_finished(FinishedJob job);
  /// A job or a template ended without a reply.
  void worker_died();
};

}  // namespace kiln
