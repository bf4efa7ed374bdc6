#include "client/headers/asked_paths.hpp"

namespace kiln {

std::vector<std::string> AskedPaths::recall(const AskedPathsKey& key) {
  if (auto paths = recent_.find(key)) return *std::move(paths);
  auto paths = notes_.read(key).value_or(std::vector<std::string>{});
  keep_in_memory(key, paths);
  return paths;
}

void AskedPaths::remember(const AskedPathsKey& key, std::vector<std::string> paths) {
  constexpr std::size_t most_paths = 4096;
  paths.resize(std::min(paths.size(), most_paths));
  notes_.write(key, paths);
  keep_in_memory(key, std::move(paths));
}

void AskedPaths::keep_in_memory(const AskedPathsKey& key, std::vector<std::string> paths) {
  const std::size_t weight = paths.size() + 1;
  recent_.put(key, std::move(paths), weight);
}

}  // namespace kiln
