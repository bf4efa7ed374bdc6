#include "client/headers/kept_table.hpp"

#include "core/source/paths.hpp"

namespace kiln {

KeptTable::KeptTable(const Snapshot& snapshot, const BlobDigest& table_digest,
                     std::set<std::string> names)
    : table{snapshot.table()},
      digest{table_digest},
      names_included{std::move(names)},
      identities{snapshot.identities()},
      denied{snapshot.denied()},
      listings{snapshot.listings()} {
  std::map<std::string_view, Stamps> by_directory;
  for (const auto& [path, stamp] : snapshot.stamps()) {
    // A root's real parent need not be its neutral parent, so it is stamped by its full path.
    if (snapshot.paths().root_of(path) == path || base_name(path).empty()) {
      stamps.emplace_back(path, stamp);
    } else {
      by_directory[parent_of(path)].emplace_back(base_name(path), stamp);
    }
  }
  constexpr std::size_t worth_opening = 4;
  for (auto& [directory, inside] : by_directory) {
    if (inside.size() >= worth_opening) {
      directories.emplace(directory, std::make_shared<const Stamps>(std::move(inside)));
      continue;
    }
    for (const auto& [name, stamp] : inside) stamps.emplace_back(join_path(directory, name), stamp);
  }
}

std::optional<Evidence> KeptTable::check(const PathMap& paths) const {
  Evidence evidence;
  for (const auto& [path, stamp] : stamps) evidence.add(paths.real(path), stamp);
  for (const auto& [path, inside] : directories) evidence.add_inside(paths.real(path), inside);
  for (const auto& [path, names] : listings) evidence.add_listing(paths.real(path), names);
  if (!evidence.still_holds()) return std::nullopt;
  return evidence;
}

}  // namespace kiln
