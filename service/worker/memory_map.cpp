#include "service/worker/memory_map.hpp"

#include <sys/mman.h>

#include <cstdio>
#include <string>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::worker {

// MADV_POPULATE_*, from Linux 5.14. Older kernels refuse them, which only costs time.
constexpr int populate_read = 22;
constexpr int populate_write = 23;

MemoryMap MemoryMap::of_this_process() {
  // Anything larger is address space that is reserved rather than used.
  constexpr std::size_t largest_in_use = 128 * limits::mib;

  MemoryMap map;
  const std::string maps = read_file("/proc/self/maps").value();
  for (const std::string_view line : split(maps, '\n')) {
    const auto columns = split(line, ' ');
    char* start = nullptr;
    char* end = nullptr;
    if (std::sscanf(std::string{columns.at(0)}.c_str(), "%p-%p", &start, &end) != 2) continue;
    const auto size = static_cast<std::size_t>(end - start);
    const bool is_writable = columns.at(1).starts_with("rw") && columns[1].ends_with('p');
    const bool is_compiler =
        columns[1].starts_with('r') && line.find("libnvrtc") != std::string_view::npos;

    if (is_writable) map.data_bytes_ += size;
    if ((is_writable || is_compiler) && size <= largest_in_use) {
      map.regions_.push_back({start, size, is_writable});
    }
  }
  return map;
}

void MemoryMap::prefault(const std::function<bool()>& job_has_arrived) const {
  for (const auto& [start, size, is_writable] : regions_) {
    if (job_has_arrived()) return;
    ::madvise(start, size, is_writable ? populate_write : populate_read);
  }
}

}  // namespace kiln::worker
