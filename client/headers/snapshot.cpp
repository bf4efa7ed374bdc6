#include "client/headers/snapshot.hpp"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <future>

#include "core/base/files.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

using Status = FileState::Status;

/// Most of a `stat` goes into resolving the path, so the directory is opened once.
bool holds_inside(const std::string& path, const Stamps& stamps) {
  const Descriptor directory{
      ::open(path.empty() ? "." : path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  return directory && std::ranges::all_of(stamps, [&](const auto& entry) {
           return Stamp::of(directory.get(), entry.first.c_str()) == entry.second;
         });
}

/// With a library like CCCL, checking its stamps is most of a hit, and worth some more threads.
std::size_t helpers_for(std::size_t stamps) {
  constexpr std::size_t stamps_per_thread = 300;
  constexpr std::size_t most = 4;
  cpu_set_t cores{};
  if (stamps < stamps_per_thread || ::sched_getaffinity(0, sizeof cores, &cores) != 0) return 0;
  return std::min(
      {stamps / stamps_per_thread, most, static_cast<std::size_t>(CPU_COUNT(&cores)) / 2});
}

}  // namespace

void Evidence::add(std::string path, const Stamp& stamp) {
  if (!stamp.is_settled()) invalidate();
  stamps_.emplace_back(std::move(path), stamp);
  ++size_;
}

void Evidence::add_inside(std::string directory, std::shared_ptr<const Stamps> stamps) {
  size_ += stamps->size();
  directories_.emplace_back(std::move(directory), std::move(stamps));
}

void Evidence::add_listing(std::string directory, std::shared_ptr<const Listing> listing) {
  listed_names_ += listing->size();
  listings_.emplace_back(std::move(directory), std::move(listing));
}

bool Evidence::still_holds() const {
  const auto holds = [](const auto& entry) { return Stamp::of(entry.first) == entry.second; };
  if (!is_valid_ || !std::ranges::all_of(stamps_, holds)) return false;
  for (const auto& [directory, listing] : listings_) {
    if (Listing::of(directory, listing->size()) != *listing) return false;
  }

  std::atomic<std::size_t> next = 0;
  const auto check_directories = [&] {
    for (std::size_t i = next++; i < directories_.size(); i = next++) {
      if (!holds_inside(directories_[i].first, *directories_[i].second)) return false;
    }
    return true;
  };
  std::vector<std::future<bool>> helpers(helpers_for(size_ - stamps_.size()));
  for (auto& helper : helpers) helper = std::async(check_directories);
  return check_directories() && std::ranges::all_of(helpers, &std::future<bool>::get);
}

const ScannedFile* Snapshot::look_up(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second.get();
  if (table_.find(path)) return nullptr;
  if (const auto missing = missing_from_listings(path)) {
    table_.files[*missing] = {missing == path ? Status::absent : Status::no_directory};
    return nullptr;
  }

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
  if (stamp.type == Stamp::Type::denied) {
    add_denial(path);
    return nullptr;
  }

  const auto scanned = reader_.scan(real, stamp, depth_);
  if (!scanned && scanned.error().code == ErrorCode::forbidden) {
    add_denial(path);
    return nullptr;
  }
  if (!scanned) {
    evidence_.invalidate();
    withhold(path, scanned.error().message);
    return nullptr;
  }
  const ScannedFile& file = **scanned;
  // The path led to another file by the time it was opened, and may lead back.
  if (file.stamp != stamp) evidence_.invalidate();
  const auto next_identity = static_cast<std::uint32_t>(identities_.size() + 1);
  table_.files[path] = {Status::found, file.digest,
                        identities_.try_emplace(file.stamp.inode, next_identity).first->second};
  path_of_.try_emplace(file.digest, path);
  files_.emplace(path, *scanned);
  return &file;
}

std::optional<std::string> Snapshot::missing_from_listings(std::string_view path) const {
  if (listings_.empty()) return std::nullopt;
  const std::string_view root = paths_.root_of(path);
  for (; !root.empty() && path.size() > root.size(); path = parent_of(path)) {
    const auto listed = listings_.find(parent_of(path));
    if (listed != listings_.end() && listed->second->lacks(base_name(path))) {
      return std::string{path};
    }
  }
  return std::nullopt;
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
  if (!root.empty() && missing.size() > root.size()) {
    count_absence_in(std::string{parent_of(missing)});
  }
}

/// Each header is looked for in every `-I` directory before its own. A directory is listed when
/// the failed lookups in it have cost about as much as a listing would.
void Snapshot::count_absence_in(const std::string& directory) {
  constexpr std::size_t fewest_absences = 16;
  constexpr std::size_t entries_per_stat = 4;
  const std::size_t count = ++absences_[directory];
  if (count < fewest_absences || !std::has_single_bit(count)) return;
  if (listings_.contains(directory)) return;
  std::string real = paths_.real(directory);
  if (auto listing = Listing::of(real, entries_per_stat * count)) {
    auto shared = std::make_shared<const Listing>(*std::move(listing));
    listings_.emplace(directory, shared);
    evidence_.add_listing(std::move(real), std::move(shared));
  }
}

/// NVRTC passes over what it may not open, and searches on.
void Snapshot::add_denial(const std::string& path) {
  table_.files[path] = {Status::absent};
  denied_.push_back(path);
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
