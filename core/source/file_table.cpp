#include "core/source/file_table.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

using Status = FileState::Status;

constexpr FileState nothing_there;

/// Checks that two numberings of files group the same paths together.
class IdentityMatcher {
 public:
  bool match(std::uint32_t theirs, std::uint32_t ours) {
    return ours_of_.try_emplace(theirs, ours).first->second == ours &&
           theirs_of_.try_emplace(ours, theirs).first->second == theirs;
  }

 private:
  std::unordered_map<std::uint32_t, std::uint32_t> ours_of_;
  std::unordered_map<std::uint32_t, std::uint32_t> theirs_of_;
};

}  // namespace

Result<void> check_file_states(const FileStates& files) {
  if (files.size() > limits::table_entries) {
    return Error{
        ErrorCode::too_large,
        fmt::format("the includes lead to more paths than the limit of {}", limits::table_entries)};
  }
  for (const auto& [path, file] : files) {
    if (file.status > Status::withheld ||
        (file.status == Status::found) != file.digest.has_value()) {
      return Error{ErrorCode::bad_request,
                   fmt::format("the file table is wrong about {}", quote(path))};
    }
  }
  return {};
}

const FileState* FileTable::find(const std::string& path) const {
  if (const auto entry = files.find(path); entry != files.end()) {
    return entry->second.status == Status::no_directory ? &nothing_there : &entry->second;
  }
  std::string above = path;
  for (auto slash = above.rfind('/'); slash != std::string::npos; slash = above.rfind('/')) {
    above.resize(slash);
    const auto entry = files.find(above);
    if (entry != files.end() && entry->second.status == Status::no_directory) return &nothing_there;
  }
  return nullptr;
}

std::vector<std::string> ReadSet::found_paths() const {
  std::vector<std::string> paths;
  for (const auto& [path, file] : files) {
    if (file.digest) paths.push_back(path);
  }
  return paths;
}

std::vector<std::string> ReadSet::absent_paths() const {
  std::vector<std::string> paths;
  for (const auto& [path, file] : files) {
    if (!file.digest) paths.push_back(path);
  }
  return paths;
}

Comparison compare(const ReadSet& reads, const FileTable* table) {
  Comparison comparison;
  IdentityMatcher identities;
  for (const auto& [path, then] : reads.files) {
    const FileState* now = table ? table->find(path) : &nothing_there;
    if (!now) {
      comparison.unanswered.push_back(path);
    } else if (now->status == Status::withheld) {
      comparison.withheld.push_back(path);
    } else if (now->status != then.status || now->digest != then.digest ||
               (then.status == Status::found && !identities.match(then.identity, now->identity))) {
      comparison.different.push_back(path);
    }
  }
  return comparison;
}

bool have_equal_contents(const FileStates& files, const FileTable& table) {
  return std::ranges::all_of(files, [&](const auto& file) {
    const FileState* other = table.find(file.first);
    return !other || other->digest == file.second.digest;
  });
}

bool is_what_a_job_would_read(const ReadSet& reads, const FileTable* table) {
  const Comparison comparison = compare(reads, table);
  const auto was_found = [&](const std::string& path) {
    return reads.files.at(path).status == Status::found;
  };
  return comparison.different.empty() && std::ranges::none_of(comparison.unanswered, was_found) &&
         std::ranges::none_of(comparison.withheld, was_found);
}

}  // namespace kiln
