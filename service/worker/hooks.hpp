#pragma once

#include "compiler/virtual_tree.hpp"
#include "core/files.hpp"

namespace kiln::worker {

/// While one of these lives, the libc calls through which NVRTC finds files are answered from the
/// tree, and the clock and all file times read 0.
class MountedTree {
 public:
  /// `pch` is the file of the precompiled header that the job makes or uses, if it does.
  explicit MountedTree(VirtualTree& tree, Descriptor pch = {});
  ~MountedTree();
  MountedTree(const MountedTree&) = delete;
  MountedTree& operator=(const MountedTree&) = delete;
};

}  // namespace kiln::worker
