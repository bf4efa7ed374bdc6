#include "client/headers/listing.hpp"

#include <filesystem>

#include "core/base/text.hpp"

namespace kiln {
namespace {

/// Whether a listing would surely show this name. It may omit hidden names (`.snapshot`), aliases
/// (`HEADER~1.H`, `x.`) and other Unicode spellings.
bool is_plain(std::string_view name) {
  const auto is_odd = [](unsigned char c) { return c <= ' ' || c >= '~'; };
  return !name.empty() && !name.starts_with('.') && !name.ends_with('.') &&
         std::ranges::none_of(name, is_odd);
}

}  // namespace

std::optional<Listing> Listing::of(const std::string& directory, std::size_t most) {
  Listing listing;
  std::error_code error;
  std::filesystem::directory_iterator entry{directory.empty() ? "." : directory, error};
  for (; !error && entry != end(entry); entry.increment(error)) {
    if (listing.size() == most) return std::nullopt;
    listing.names_.push_back(lower_case(entry->path().filename().native()));
  }
  if (error) return std::nullopt;
  std::ranges::sort(listing.names_);
  return listing;
}

bool Listing::lacks(std::string_view name) const {
  return is_plain(name) && !std::ranges::binary_search(names_, lower_case(name));
}

}  // namespace kiln
