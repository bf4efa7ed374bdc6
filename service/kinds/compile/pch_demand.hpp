#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/digest.hpp"
#include "core/base/lru_cache.hpp"

namespace kiln {

/// A prefix and a fork server, since only that server's children can use the header.
using PchKey = Digest<struct OfPch>;

/// Decides which prefix to precompile. A header may fail, go stale or be evicted unused, so a
/// prefix must be seen 2 times before its first header is made, 4 more before its second, and so
/// on, until a header is used. An idle core also makes one at first sight, on the guess that a
/// second kernel will follow. Such guesses back off in the same way.
class PchDemand {
 public:
  struct Lacking {
    PchKey key;
    bool is_empty = false;
  };
  enum class Capacity : std::uint8_t { none, for_repeats, for_guesses };
  struct Choice {
    std::size_t index = 0;
    bool is_guess = false;
  };

  /// Counts a job that had no header for these prefixes, the longest first.
  std::optional<Choice> count(std::span<const Lacking> prefixes, Capacity capacity);
  void note_use(const PchKey& key, bool was_guess);

  void note_failure(const PchKey& key, std::string reason);
  /// Why the prefix's last header was not made, or was dropped. Empty if that has not happened.
  std::string failure(const PchKey& key);

 private:
  struct Demand {
    std::uint64_t seen = 0;
    std::uint64_t needed = 2;
    std::string failure;

    bool is_met() const { return seen >= needed; }
    void back_off() { seen = 0, needed *= 2; }
  };

  LruCache<PchKey, Demand> prefixes_{8192};
  Demand guesses_{.needed = 1};
};

}  // namespace kiln
