#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "core/protocol/outcome.hpp"

namespace kiln {

/// Prefixes everything that is stored: nothing crosses tenants.
struct Tenant {
  std::string name;

  auto operator<=>(const Tenant&) const = default;
};

/// Names a small value that the service keeps beside the results.
using NoteKey = Digest<struct OfNote>;

/// The first byte of an entry's key. Every value is one frame of compression.hpp.
enum class EntryKind : char {
  blob = 'b',         ///< The bytes.
  record = 'r',       ///< A `Record`.
  outcomes = 'o',     ///< A list of strings, each an `Outcome`, most recently used first.
  note = 'n',         ///< The bytes.
  outcome_pin = 'k',  ///< No value. While this key is pinned, an outcome stays in its list.
  lease = 'l',        ///< Only in the shared tier.
};

/// What the keys of a tenant's entries of one kind start with.
inline std::string entry_prefix(EntryKind kind, const Tenant& tenant) {
  return fmt::format("{}{}:{}", static_cast<char>(kind), tenant.name.size(), tenant.name);
}

template <class Meaning>
std::string entry_key(EntryKind kind, const Tenant& tenant, const Digest<Meaning>& digest) {
  return entry_prefix(kind, tenant).append(digest.view());
}

constexpr std::size_t outcomes_per_key = 16;

/// The outcome with what `find` gives for each of its handles, unless one of them is gone.
template <class FindProduct>
std::optional<JobOutput> gather_products(Outcome outcome, const FindProduct& find) {
  JobOutput output{std::move(outcome)};
  for (const Handle& handle : output.outcome.handles) {
    std::optional<Product> product = find(handle);
    if (!product) return std::nullopt;
    output.products.push_back(std::move(*product));
  }
  return output;
}

}  // namespace kiln
