#pragma once

#include <memory>
#include <variant>

#include "cache/store/store.hpp"
#include "core/base/limits.hpp"
#include "core/protocol/protocol.hpp"
#include "service/kinds/task.hpp"
#include "service/metrics/activity.hpp"

namespace kiln {

/// A lookup leaves the bytes of a larger product in the store, until a reply has room for them.
constexpr std::size_t largest_product_read = 2 * limits::mib;

/// The bounds of the memory tier. It is short-lived, since the store does not see its hits and
/// would evict a result as unused.
constexpr std::size_t memory_tier_bytes = 16 * limits::mib;
constexpr std::chrono::seconds memory_tier_lifetime{10};

struct Hit {
  /// A product past `largest_product_read` may have no bytes, so do not store or publish this.
  std::shared_ptr<const JobOutput> output;
  Tier tier = Tier::disk;
  bool is_most_recent = true;  ///< Among its key's outcomes. If not, `Store::touch` is due.
};

/// About how many bytes of memory the output takes.
std::size_t weight_of(const JobOutput& output);

/// One of: a stored result that the caller's files agree with; what the caller must send before the
/// lookup can finish or a job can run; why a job must run.
using Lookup = std::variant<Hit, protocol::Need, MissReason>;

// All of these block, and none writes. A `Source` is a `Store` or a `SharedTier`.

Lookup look_up(Store& store, const Task& task);

/// The first half of `look_up`: compares the stored read sets with the caller's file table.
template <class Source>
Lookup find_outcome(Source& source, const Task& task);
/// The second half: the caller's files whose bytes the service lacks.
std::vector<BlobDigest> missing_contents(const Task& task);

/// A stored result whose read set is what the task's job would read. Like that job's own result, it
/// may take paths as absent that the file table does not answer for.
template <class Source>
std::optional<JobOutput> already_done(Source& source, const Task& task);

}  // namespace kiln
