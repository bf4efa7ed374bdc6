#include "service/replay/guessed_files.hpp"

#include <ranges>

namespace kiln {

std::optional<BlobDigest> edits_in(const Sighting& sighting) {
  std::optional<KeyBuilder> edits;
  for (const auto& [path, before] : sighting.read_before.files) {
    const FileState* now = sighting.now->find(path);
    if (!now || now->digest == before.digest) continue;
    if (!edits) edits.emplace();
    edits->add(path, before.digest.value_or(BlobDigest{}))
        .add("now", now->digest.value_or(BlobDigest{}));
  }
  return edits ? std::optional{edits->finish<BlobDigest>()} : std::nullopt;
}

FileTable guess_files(const ReadSet& read_before,
                      std::span<const std::shared_ptr<const Sighting>> sightings) {
  FileTable guess;
  // Each table counts its identities by itself.
  std::map<std::pair<const FileStates*, std::uint32_t>, std::uint32_t> identities;
  const auto add_unanswered = [&](const FileStates& files) {
    FileStates added;
    for (auto [path, state] : files) {
      if (state.status == FileState::Status::withheld || guess.find(path)) continue;
      if (state.digest) {
        const auto next = static_cast<std::uint32_t>(identities.size() + 1);
        state.identity = identities.try_emplace({&files, state.identity}, next).first->second;
      }
      added.emplace_hint(added.end(), path, state);
    }
    guess.files.merge(added);
  };
  for (const auto& sighting : std::views::reverse(sightings)) {
    if (have_equal_contents(read_before.files, sighting->read_before)) {
      add_unanswered(sighting->now->files);
    }
  }
  add_unanswered(read_before.files);
  return guess;
}

}  // namespace kiln
