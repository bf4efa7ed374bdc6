// A failed allocation ends the process at once, with a status of its own. Left to NVIDIA's
// libraries it would show as a crash or, worse, as a compile error, which would be cached.

#include "service/worker/allocation.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstddef>

#include "service/worker/messages.hpp"

// The heap follows the program. With an unlimited stack, other mappings come before both.
extern "C" char end_of_program asm("_end");

namespace {

const void* end_of_kept_blocks = nullptr;

void* checked(void* memory, std::size_t size) {
  if (!memory && size != 0) ::_exit(kiln::worker::out_of_memory_status);
  return memory;
}

}  // namespace

void kiln::worker::keep_blocks_below(const void* end) {
  end_of_kept_blocks = end;
}

bool kiln::worker::is_kept(const void* block) {
  return block >= &end_of_program && block < end_of_kept_blocks;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* memory, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* memory);

void free(void* memory) noexcept {
  if (!kiln::worker::is_kept(memory)) __libc_free(memory);
}

void* malloc(std::size_t size) noexcept {
  return checked(__libc_malloc(size), size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  return checked(__libc_calloc(count, size), count == 0 ? 0 : size);
}

void* realloc(void* memory, std::size_t size) noexcept {
  return checked(__libc_realloc(memory, size), size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return checked(__libc_memalign(alignment, size), size);
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
  *memory = aligned_alloc(alignment, size);
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
