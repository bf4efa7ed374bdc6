#pragma once

namespace kiln::worker {

/// From now on, `free` does nothing for the heap's blocks before `end`. They are in pages that a
/// child shares with the fork server, which it would have to copy.
void keep_blocks_below(const void* end);
bool is_kept(const void* block);

}  // namespace kiln::worker
