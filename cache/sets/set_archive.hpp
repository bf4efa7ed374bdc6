#pragma once

// An exported working set:
//
//   "kiln set 1\n"   the 1 is the format's version
//   32 bytes         the SHA-256 of all that follows
//   a list of strings in the encoding of codec.hpp: the set's name, and then for each result a
//   frame of compression.hpp that holds a `SetArchive::Entry`

#include <string>
#include <vector>

#include "cache/sets/set_index.hpp"

namespace kiln {

struct SetArchive {
  struct Entry {
    SetMember member;
    JobOutput output;
  };

  std::string name;
  std::vector<Entry> entries;
};

/// Safe on any bytes. Every product is checked against its handle.
Result<SetArchive> read_archive(std::string_view bytes);

/// Builds the file, compressing each entry as it is added.
class ArchiveWriter {
 public:
  explicit ArchiveWriter(std::string name) : parts_{std::move(name)} {}

  /// Fails once the file would be too large to import.
  Result<void> add(const SetArchive::Entry& entry);
  std::string finish() const;

 private:
  std::vector<std::string> parts_;
  std::size_t packed_bytes_ = 0;
  std::size_t unpacked_bytes_ = 0;
};

}  // namespace kiln
