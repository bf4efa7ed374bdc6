#include "client/files/snapshot.hpp"

#include <fcntl.h>

#include <algorithm>

#include "core/files.hpp"
#include "core/paths.hpp"

namespace kiln {

using Status = FileState::Status;

void Evidence::add(std::string path, const Stamp& stamp) {
  if (!stamp.is_settled()) spoil();
  stamps_.emplace_back(std::move(path), stamp);
}

// Most of a `stat` goes into following the path, so neighbours share that part.
bool Evidence::still_holds() const {
  constexpr std::ptrdiff_t worth_opening = 4;
  for (auto next = stamps_.begin(); is_reliable_ && next != stamps_.end();) {
    const std::string parent{parent_of(next->first)};
    const auto end = std::find_if(
        next, stamps_.end(), [&](const auto& entry) { return parent_of(entry.first) != parent; });
    const Descriptor directory{
        end - next < worth_opening ? -1 : ::open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    for (; next != end; ++next) {
      const auto& [path, then] = *next;
      const char* name = path.c_str() + path.size() - base_name(path).size();
      const bool is_inside = directory && *name != '\0';
      if ((is_inside ? Stamp::of(directory.get(), name) : Stamp::of(path)) != then) return false;
    }
  }
  return is_reliable_;
}

const ScannedFile* Snapshot::look_up(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second.get();
  if (table_.find(path)) return nullptr;

  const std::string real = paths_.real(path);
  const Stamp stamp = Stamp::of(real);
  if (stamp.type == Stamp::Type::nothing) {
    add_absence(path);
    return nullptr;
  }
  evidence_.add(real, stamp);
  stamps_.emplace_back(path, stamp);
  if (stamp.type == Stamp::Type::directory || stamp.type == Stamp::Type::other) {
    table_.files[path] = {Status::absent};
    return nullptr;
  }

  const auto scanned = reader_.scan(real, stamp);
  if (!scanned) {
    evidence_.spoil();
    withhold(path, scanned.error().message);
    return nullptr;
  }
  const ScannedFile& file = **scanned;
  const auto next_identity = static_cast<std::uint32_t>(identities_.size() + 1);
  table_.files[path] = {Status::found, file.digest,
                        identities_.try_emplace(file.stamp.inode, next_identity).first->second};
  path_of_.try_emplace(file.digest, path);
  files_.emplace(path, *scanned);
  return &file;
}

/// One entry for the outermost missing directory answers for hundreds of a toolkit's includes.
void Snapshot::add_absence(const std::string& path) {
  const std::string_view root = paths_.root_of(path);
  std::string missing = path;
  while (!root.empty() && missing.size() > root.size()) {
    const std::string above{parent_of(missing)};
    if (directory_stamp(above).type != Stamp::Type::nothing) break;
    missing = above;
  }
  evidence_.add(paths_.real(missing), {});
  stamps_.emplace_back(missing, Stamp{});
  table_.files[missing] = {missing == path ? Status::absent : Status::no_directory};
}

void Snapshot::withhold(const std::string& path, std::string reason) {
  if (table_.find(path)) return;
  table_.files[path] = {Status::withheld};
  reasons_.emplace(path, std::move(reason));
}

const Stamp& Snapshot::directory_stamp(const std::string& directory) {
  const auto [entry, is_new] = directories_.try_emplace(directory);
  if (is_new) entry->second = Stamp::of(paths_.real(directory));
  return entry->second;
}

std::optional<std::string> Snapshot::bytes(const BlobDigest& digest) const {
  const std::string& path = path_of_.at(digest);
  return reader_.bytes(paths_.real(path), *files_.at(path));
}

}  // namespace kiln
