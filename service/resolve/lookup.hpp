#pragma once

#include <memory>
#include <variant>

#include "cache/store/store.hpp"
#include "core/base/limits.hpp"
#include "core/protocol/protocol.hpp"
#include "service/kinds/task.hpp"

namespace kiln {

/// A lookup leaves the bytes of a larger product in the store, until a reply has room for them.
constexpr std::size_t largest_product_read = 2 * limits::mib;

struct Hit {
  /// A product past `largest_product_read` may have no bytes, so do not store or publish this.
  std::shared_ptr<const JobOutput> output;
  Tier tier = Tier::disk;
  bool is_most_recent = true;  ///< Among its key's outcomes. If not, `Store::touch` is due.
};

/// About how much memory it takes.
std::size_t weight_of(const JobOutput& output);

/// A result that the caller's files agree with, what the caller must add before that can be told
/// or a job can run, or why a job must run.
using Lookup = std::variant<Hit, protocol::Need, MissReason>;

// All of these block, and none writes. A `Source` is a `Store` or a `SharedTier`.

Lookup look_up(Store& store, const Task& task);

/// The first half of `look_up`: it asks for no bytes.
template <class Source>
Lookup find_outcome(Source& source, const Task& task);
/// The second half: those of the caller's files that a job could not be given.
std::vector<BlobDigest> missing_contents(const Task& task);

/// A stored result that running the task's job now would only repeat. It can rest on lookups that
/// the caller has not answered, as the job's own would.
template <class Source>
std::optional<JobOutput> already_done(Source& source, const Task& task);

}  // namespace kiln
