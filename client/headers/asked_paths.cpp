#include "client/headers/asked_paths.hpp"

#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/system/home.hpp"

namespace kiln {
namespace {

struct StoredPaths {
  AskedPathsKey key;
  std::vector<std::string> paths;
};

// Keys share a fixed number of files, so the directory never needs cleaning.
constexpr std::size_t file_count = 1024;
constexpr std::size_t most_paths = 4096;

}  // namespace

AskedPaths::AskedPaths(const std::string& home) : directory_{home.empty() ? "" : home + "/asked"} {}

std::vector<std::string> AskedPaths::recall(const AskedPathsKey& key) {
  if (auto paths = recent_.find(key)) return *std::move(paths);
  std::vector<std::string> paths;
  if (!directory_.empty()) {
    const auto bytes = read_file(file_of(key), limits::mib);
    auto stored = bytes ? decode<StoredPaths>(*bytes) : std::nullopt;
    if (stored && stored->key == key) paths = std::move(stored->paths);
  }
  keep_in_memory(key, paths);
  return paths;
}

void AskedPaths::remember(const AskedPathsKey& key, std::vector<std::string> paths) {
  paths.resize(std::min(paths.size(), most_paths));
  if (!directory_.empty() && make_private_directory(directory_)) {
    std::ignore = write_file(file_of(key), encode(StoredPaths{key, paths}));
  }
  keep_in_memory(key, std::move(paths));
}

std::string AskedPaths::file_of(const AskedPathsKey& key) const {
  return fmt::format("{}/{}", directory_, std::hash<AskedPathsKey>{}(key) % file_count);
}

void AskedPaths::keep_in_memory(const AskedPathsKey& key, std::vector<std::string> paths) {
  const std::size_t weight = paths.size() + 1;
  recent_.put(key, std::move(paths), weight);
}

}  // namespace kiln
