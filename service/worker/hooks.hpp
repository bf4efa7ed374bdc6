#pragma once

#include "compiler/virtual_tree.hpp"
#include "core/base/files.hpp"

namespace kiln::worker {

/// While one of these lives, the libc calls through which NVRTC finds files are answered from the
/// tree, and the clock and all file times read 0.
class MountedTree {
 public:
  /// With a `compile`, the process id is its `unit_id`. `pch` is the file of the precompiled header
  /// that it makes or uses, if it does.
  explicit MountedTree(VirtualTree& tree, const CompileJob* compile = nullptr, Descriptor pch = {});
  ~MountedTree();
  MountedTree(const MountedTree&) = delete;
  MountedTree& operator=(const MountedTree&) = delete;

  /// How much of its heap NVRTC had used when it opened the precompiled header.
  static std::uint64_t pch_heap_bytes();
  /// Whether NVRTC opened a header after it opened the precompiled header.
  static bool has_read_past_pch();
  /// Whether NVRTC asked for the process id after that, which it does to name the unit.
  static bool has_asked_for_unit_id();
};

}  // namespace kiln::worker
