#pragma once

#include "compiler/virtual_tree.hpp"

namespace kiln::worker {

/// While one of these lives, the libc calls through which NVRTC finds files are answered from the
/// tree, and the clock and all file times read 0.
class MountedTree {
 public:
  explicit MountedTree(VirtualTree& tree);
  ~MountedTree();
  MountedTree(const MountedTree&) = delete;
  MountedTree& operator=(const MountedTree&) = delete;
};

}  // namespace kiln::worker
