#pragma once

#include <cstdint>
#include <filesystem>

namespace kiln {

/// What this process can really use.
struct Resources {
  unsigned cores = 1;
  std::uint64_t memory = 0;
};

/// The cores that the scheduler allows and the memory that is free, within the cgroup limits.
Resources available_resources();

/// Lowers `machine` to the limits of this process's cgroup (v1 or v2) and of those above it.
/// `root` is where /proc and /sys are.
Resources within_cgroups(Resources machine, const std::filesystem::path& root);

/// One worker a core, if the memory allows: a compile with CUB or CuTe takes most of a gibibyte.
unsigned default_workers(Resources resources);

/// Raises the limit on descriptors as far as allowed, and gives how many connections then fit.
std::size_t make_room_for_connections(std::size_t wanted);

}  // namespace kiln
