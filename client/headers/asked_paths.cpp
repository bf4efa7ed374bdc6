#include "client/headers/asked_paths.hpp"

#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/system/home.hpp"

namespace kiln {
namespace {

struct Slot {
  WalkTopic topic;
  std::vector<std::string> paths;
};

// Topics share a fixed number of files, so the directory never needs cleaning.
constexpr std::size_t slots = 1024;
constexpr std::size_t most_paths = 4096;

}  // namespace

AskedPaths::AskedPaths(const std::string& home) : directory_{home.empty() ? "" : home + "/asked"} {}

std::vector<std::string> AskedPaths::recall(const WalkTopic& topic) {
  if (auto paths = recent_.find(topic)) return *std::move(paths);
  std::vector<std::string> paths;
  if (const auto bytes =
          directory_.empty() ? Result<std::string>{} : read_file(file_of(topic), limits::mib)) {
    if (auto slot = decode<Slot>(*bytes); slot && slot->topic == topic)
      paths = std::move(slot->paths);
  }
  keep_in_memory(topic, paths);
  return paths;
}

void AskedPaths::remember(const WalkTopic& topic, std::vector<std::string> paths) {
  paths.resize(std::min(paths.size(), most_paths));
  if (!directory_.empty() && make_private_directory(directory_)) {
    std::ignore = write_file(file_of(topic), encode(Slot{topic, paths}));
  }
  keep_in_memory(topic, std::move(paths));
}

std::string AskedPaths::file_of(const WalkTopic& topic) const {
  return fmt::format("{}/{}", directory_, std::hash<WalkTopic>{}(topic) % slots);
}

void AskedPaths::keep_in_memory(const WalkTopic& topic, std::vector<std::string> paths) {
  const std::size_t weight = paths.size() + 1;
  recent_.put(topic, std::move(paths), weight);
}

}  // namespace kiln
