#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

namespace kiln::worker {

/// The memory into which NVRTC maps a precompiled header, and pieces of an empty file for what it
/// adds. That is thousands of pieces, and it then writes to most pages, each for a fault and a
/// copy. Reading the pieces into huge pages is much cheaper, and a spare child can do it early.
class PchHeap {
 public:
  /// Reads the last `bytes` of a header's file to where NVRTC is expected to map them.
  void read_ahead(int header, std::uint64_t bytes);

  // These stand in for `mmap`. False if the piece cannot be read.
  bool add_empty_piece(char* address, std::size_t size, int file, off_t offset);
  bool add_header_piece(char* address, std::size_t size, int file, off_t offset);
  /// For every mapping that the kernel makes, since it may replace what was read ahead.
  void note_mapping(const char* address, std::size_t size);

  /// How far the pieces reach.
  std::uint64_t bytes_used() const { return bytes_used_; }

 private:
  bool read_piece(char* address, std::size_t size, int file, off_t offset);

  char* start_ = nullptr;  // Known from the fork server's own first header.
  std::uint64_t bytes_used_ = 0;
  // What was read ahead, and has not been given to NVRTC yet.
  const char* ahead_ = nullptr;
  const char* ahead_end_ = nullptr;
  off_t offset_of_start_ = 0;
};

/// A process has one.
PchHeap& pch_heap();

}  // namespace kiln::worker
