#pragma once

// What the status page tells of a job. All of its text is the tenant's own.

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "cache/store/entries.hpp"
#include "kiln/precompiled_header.hpp"
#include "service/kinds/job_kind.hpp"

namespace kiln {

enum class MissReason : std::uint8_t { new_inputs, headers_changed, evicted, recache };
/// How metrics and JSON name them, in the same order.
constexpr std::array miss_reason_names{"new_inputs", "headers_changed", "evicted", "recache"};

/// Who sent a request. The service knows the first two, and takes the caller's word for the third.
struct JobCaller {
  std::string token_name;  ///< Empty on a service without tokens.
  std::string peer;        ///< As in `http::RequestHead`.
  std::string user_agent;
};

/// Why a job runs, and for whom.
struct JobCause {
  MissReason reason = MissReason::new_inputs;
  JobCaller caller;  ///< For a guess, the one whose miss started the replay.
};

/// The first names of a list that may be long.
struct NameList {
  static constexpr std::size_t most_kept = 8;

  bool is_full() const { return first.size() == most_kept; }
  void add(std::string name) {
    if (!is_full()) first.push_back(std::move(name));
    ++count;
  }

  std::vector<std::string> first;
  std::size_t count = 0;
};

/// What a job built, or failed to. Whatever is not known is empty.
struct JobSubject {
  NameList kernels;
  std::string target;
  std::string toolkit;  ///< Its version.
};

struct FinishedJob {
  const JobKind* kind = nullptr;
  Tenant tenant;
  std::string label;  ///< The caller's text: the program's name, or the link's inputs.
  JobSubject subject;
  JobCause cause;
  NameList changes;  ///< Since the nearest earlier job, such as "header gain.h" or "toolkit".
  std::chrono::microseconds queued{};
  std::chrono::microseconds ran{};
  std::optional<ErrorCode> error;
  std::string log;
  bool is_guess = false;
  std::optional<PrecompiledHeaderUse> precompiled_header;
};

}  // namespace kiln
