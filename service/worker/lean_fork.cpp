#include "service/worker/lean_fork.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <string>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "core/system/loaded_image.hpp"
#include "service/worker/allocation.hpp"

namespace kiln::worker {
namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t huge_page = 2 * limits::mib;
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14.

/// The pages of that size which lie wholly inside.
std::span<char> whole_pages(std::span<char> memory, std::size_t size) {
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(memory.data()) % size;
  if (memory.size() < before) return {};
  return memory.subspan(before, (memory.size() - before) / size * size);
}

/// A fork inherits the mappings of anonymous memory, but must fault in those of a file again.
void move_into_huge_pages(std::span<char> constant, int protection) {
  const std::span<char> place = whole_pages(constant, huge_page);
  const std::size_t size = place.size() + huge_page;
  void* room = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return;
  char* copy = whole_pages({static_cast<char*>(room), size}, huge_page).data();
  if (!place.empty() && ::madvise(copy, place.size(), MADV_HUGEPAGE) == 0) {
    std::memcpy(copy, place.data(), place.size());
    if (::mprotect(copy, place.size(), protection) == 0) {
      ::mremap(copy, place.size(), place.size(), MREMAP_MAYMOVE | MREMAP_FIXED, place.data());
    }
  }
  ::munmap(room, size);
}

/// Uses up the free blocks. A job that got them would copy a page for each.
void fill_holes_in_heap() {
  ::malloc_trim(0);
  keep_blocks_below(::sbrk(0));
  for (std::size_t size = 64 << 10; size > 0; size /= 2) {
    while (is_kept(std::malloc(size))) continue;  // NOLINT(clang-analyzer-unix.Malloc)
  }
}

/// Extends the heap by untouched memory, of which each child gets huge pages of its own.
std::span<char> add_room_to_heap(std::size_t size) {
  // A job is short, so memory that it frees is better kept than handed back and faulted in again.
  ::mallopt(M_MMAP_THRESHOLD, 32 * limits::mib);
  ::mallopt(M_TRIM_THRESHOLD, 1024 * limits::mib);
  auto* const start = static_cast<char*>(::sbrk(0));
  ::mallopt(M_TOP_PAD, static_cast<int>(size));
  void* volatile block = std::malloc(limits::mib);
  std::free(block);
  ::mallopt(M_TOP_PAD, 128 << 10);  // As it was.
  const std::span<char> room = whole_pages({start, static_cast<char*>(::sbrk(0))}, page);
  const std::span<char> huge = whole_pages(room, huge_page);
  ::madvise(huge.data(), huge.size(), MADV_HUGEPAGE);
  return room;
}

/// The sum of the private mappings that can be written.
std::uint64_t data_size() {
  const std::string maps = read_file("/proc/self/maps").value();
  std::uint64_t total = 0;
  for (const std::string_view line : split(maps, '\n')) {
    const auto columns = split(line, ' ');
    char* start = nullptr;
    char* end = nullptr;
    if (std::sscanf(std::string{columns.at(0)}.c_str(), "%p-%p", &start, &end) != 2) continue;
    if (columns.at(1).starts_with("rw") && columns[1].ends_with('p')) total += end - start;
  }
  return total;
}

}  // namespace

LeanMemory LeanMemory::arrange(std::uint64_t job_bytes) {
  LeanMemory memory;
  for_each_image([&](const LoadedImage& image) {
    if (!base_name(image.path()).starts_with("libnvrtc")) return;
    for (const auto& segment : image.segments()) {
      if (segment.p_type != PT_LOAD) continue;
      const std::span all{image.at<char>(segment.p_vaddr), segment.p_memsz};
      if ((segment.p_flags & PF_W) == 0) {
        move_into_huge_pages(all, PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0));
      } else {
        memory.written_by_jobs_.push_back(whole_pages(all.subspan(segment.p_filesz), page));
      }
    }
  });
  fill_holes_in_heap();
  memory.data_bytes_ = data_size();
  // The room counts against a job's limit even while it is unused, so it is a part of that.
  const auto room = add_room_to_heap(std::min<std::uint64_t>(job_bytes / 4, 512 * limits::mib));
  constexpr std::size_t of_a_small_job = 16 * limits::mib;
  memory.written_by_jobs_.push_back(room.first(std::min(room.size(), of_a_small_job)));
  return memory;
}

void LeanMemory::prefault(const std::function<bool()>& job_has_arrived) const {
  for (std::span<char> rest : written_by_jobs_) {
    while (!rest.empty() && !job_has_arrived()) {
      const std::size_t size = std::min(rest.size(), huge_page);
      ::madvise(rest.data(), size, populate_write);
      rest = rest.subspan(size);
    }
  }
}

}  // namespace kiln::worker
