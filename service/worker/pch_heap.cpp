#include "service/worker/pch_heap.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/precompiled_header.hpp"

namespace kiln::worker {

PchHeap& pch_heap() {
  static constinit PchHeap heap;
  return heap;
}

void PchHeap::read_ahead(int header, std::uint64_t bytes) {
  struct stat status{};
  if (!start_ || bytes > pch::heap_bytes || ::fstat(header, &status) != 0) return;
  offset_of_start_ = status.st_size - static_cast<off_t>(bytes);
  ::madvise(start_, pch::heap_bytes, MADV_HUGEPAGE);
  if (::pread(header, start_, bytes, offset_of_start_) != static_cast<ssize_t>(bytes)) return;
  ahead_ = start_;
  ahead_end_ = start_ + bytes;
}

bool PchHeap::add_empty_piece(char* address, std::size_t size, int file, off_t offset) {
  if (!start_) start_ = address;
  if (address == start_) ::madvise(start_, pch::heap_bytes, MADV_HUGEPAGE);
  bytes_used_ = address + size - start_;
  return read_piece(address, size, file, offset);
}

bool PchHeap::add_header_piece(char* address, std::size_t size, int file, off_t offset) {
  const bool is_there = address >= ahead_ && address + size <= ahead_end_ &&
                        offset == offset_of_start_ + (address - start_);
  if (!is_there) return read_piece(address, size, file, offset);
  note_mapping(address, size);
  return true;
}

void PchHeap::note_mapping(const char* address, std::size_t size) {
  if (address < ahead_end_) ahead_ = std::max(ahead_, address + size);
}

bool PchHeap::read_piece(char* address, std::size_t size, int file, off_t offset) {
  note_mapping(address, size);
  return ::pread(file, address, size, offset) == static_cast<ssize_t>(size);
}

}  // namespace kiln::worker
