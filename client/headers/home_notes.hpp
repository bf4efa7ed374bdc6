#pragma once

#include <optional>
#include <string>

#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/system/home.hpp"

namespace kiln {

/// Hints that one process leaves for the next, in a folder of the user's home. Keys share a fixed
/// number of files, so the folder never needs cleaning, and a note may be gone at any time.
template <class Key, class Note>
class HomeNotes {
 public:
  /// With an empty `home`, nothing is kept.
  HomeNotes(const std::string& home, const char* folder)
      : directory_{home.empty() ? "" : fmt::format("{}/{}", home, folder)} {}

  std::optional<Note> read(const Key& key) const {
    if (directory_.empty()) return std::nullopt;
    const auto bytes = read_file(file_of(key), most_bytes);
    auto stored = bytes ? decode<Stored>(*bytes) : std::nullopt;
    if (!stored || stored->key != key) return std::nullopt;
    return std::move(stored->note);
  }

  void write(const Key& key, Note note) const {
    const std::string bytes = encode(Stored{key, std::move(note)});
    if (bytes.size() <= most_bytes && !directory_.empty() && make_private_directory(directory_)) {
      std::ignore = write_file(file_of(key), bytes);
    }
  }

 private:
  struct Stored {
    Key key;
    Note note;
  };

  static constexpr std::size_t file_count = 1024;
  static constexpr std::size_t most_bytes = limits::mib;

  std::string file_of(const Key& key) const {
    return fmt::format("{}/{}", directory_, std::hash<Key>{}(key) % file_count);
  }

  std::string directory_;
};

}  // namespace kiln
