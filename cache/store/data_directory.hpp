#pragma once

#include <cstdint>
#include <filesystem>

#include "core/base/files.hpp"

namespace kiln {

/// A store's directory, which one process owns at a time.
///
///   format-1   empty: the version is in the name, safe from damage to file contents
///   db/        RocksDB's files
///   retired    which results may no longer be served, if there are any
///   closed     the size of RocksDB's manifest, from an orderly stop until the next start
///   damaged/   what the last repair set aside
class DataDirectory {
 public:
  static constexpr unsigned format = 1;

  /// Makes the directory if need be, and locks it. Writes nothing into it.
  static Result<DataDirectory> claim(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path database() const { return path_ / "db"; }
  std::filesystem::path retirements() const { return path_ / "retired"; }
  std::filesystem::path damaged() const { return path_ / "damaged"; }
  bool holds_data() const;
  std::uint64_t database_bytes() const;

  /// Whether the disk takes this many more bytes right now.
  Result<void> try_writing(std::uint64_t bytes) const;
  /// To be called before the database is opened for writing.
  Result<void> mark_in_use() const;
  void mark_closed() const;
  /// RocksDB would take a shortened manifest for a crash, and delete the tables missing from it.
  bool manifest_changed_since_close() const;

  /// Moves a directory to `damaged()`, in place of what was there. False if there is none to move.
  bool set_aside(const std::filesystem::path& directory) const;

 private:
  DataDirectory(std::filesystem::path path, Descriptor lock)
      : path_{std::move(path)}, lock_{std::move(lock)} {}

  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace kiln
