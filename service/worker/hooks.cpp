// kiln-worker exports these functions, so the dynamic loader binds NVIDIA's libraries to them
// instead of libc's. Other ways to reach a file are not replaced; the sandbox refuses them.

#include "service/worker/hooks.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "compiler/precompiled_header.hpp"
#include "compiler/unit_id.hpp"
#include "service/worker/pch_heap.hpp"

namespace kiln::worker {
namespace {

// A libc function has no argument to pass these in.
VirtualTree* mounted = nullptr;
const CompileJob* compiling = nullptr;
Descriptor unopened_pch;
int pch_descriptor = -1;
int heap_descriptor = -1;
std::uint64_t heap_bytes_at_open = 0;
bool read_past_pch = false;
bool asked_for_unit_id = false;

template <class Function>
Function* from_libc(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

template <class T>
T fail(int error, T result) {
  errno = error;
  return result;
}

/// NVRTC backs the heap for precompiled headers with a temporary file.
bool is_pch_heap(std::string_view path) {
  return pch_descriptor >= 0 && path.starts_with("/tmp/edg");
}

int make_pch_heap() {
  return heap_descriptor = ::memfd_create("pch-heap", 0);
}

FILE* open_in_tree(const char* path, const char* how) {
  if (unopened_pch && path == pch::path) {
    heap_bytes_at_open = pch_heap().bytes_used();
    return ::fdopen(unopened_pch.release(), how);
  }
  const std::string_view mode = how;
  if (is_pch_heap(path) && mode.starts_with('w')) return ::fdopen(make_pch_heap(), how);
  if (mode.find_first_of("wa+") != std::string_view::npos) return fail<FILE*>(EROFS, nullptr);
  const auto text = mounted->open(path);
  if (!text) return fail<FILE*>(ENOENT, nullptr);
  read_past_pch = !unopened_pch;
  return ::fmemopen(const_cast<char*>(text->data()), text->size(), "r");
}

int stat_in_tree(const char* path, struct stat& status) {
  // NVRTC would try to delete a precompiled header that is there before it has opened it.
  if (pch_descriptor >= 0 && !unopened_pch && path == pch::path) {
    return ::fstat(pch_descriptor, &status);
  }
  const auto node = mounted->stat(path);
  if (!node) return fail(ENOENT, -1);
  status = {};
  status.st_dev = 1;
  status.st_ino = node->inode;
  status.st_nlink = 1;
  status.st_mode = node->text ? S_IFREG | 0444 : S_IFDIR | 0555;
  status.st_size = static_cast<off_t>(node->text.value_or("").size());
  return 0;
}

char* copy_working_directory(char* buffer, std::size_t size) {
  const std::string& directory = mounted->working_directory();
  if (!buffer) return ::strdup(directory.c_str());
  if (directory.size() >= size) return fail<char*>(ERANGE, nullptr);
  std::memcpy(buffer, directory.c_str(), directory.size() + 1);
  return buffer;
}

}  // namespace

MountedTree::MountedTree(VirtualTree& tree, const CompileJob* compile, Descriptor pch) {
  mounted = &tree;
  compiling = compile;
  read_past_pch = false;
  asked_for_unit_id = false;
  pch_descriptor = pch.get();
  unopened_pch = std::move(pch);
}

MountedTree::~MountedTree() {
  mounted = nullptr;
  compiling = nullptr;
  pch_descriptor = -1;
  heap_descriptor = -1;
  unopened_pch = {};
}

bool MountedTree::has_asked_for_unit_id() {
  return asked_for_unit_id;
}

std::uint64_t MountedTree::pch_heap_bytes() {
  return heap_bytes_at_open;
}

bool MountedTree::has_read_past_pch() {
  return read_past_pch;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
extern "C" {

FILE* fopen(const char* path, const char* mode) {
  return mounted ? open_in_tree(path, mode) : from_libc<decltype(fopen)>("fopen")(path, mode);
}

FILE* fopen64(const char* path, const char* mode) {
  return fopen(path, mode);
}

// What stat() is called in a library that was built against a glibc before 2.33.
int __xstat(int /*version*/, const char* path, struct stat* status) {
  return mounted ? stat_in_tree(path, *status) : ::fstatat(AT_FDCWD, path, status, 0);
}

int stat(const char* path, struct stat* status) noexcept {
  return __xstat(0, path, status);
}

char* getcwd(char* buffer, std::size_t size) noexcept {
  return mounted ? copy_working_directory(buffer, size)
                 : from_libc<char*(char*, std::size_t)>("getcwd")(buffer, size);
}

int mkstemp(char* pattern) {
  if (!mounted) return from_libc<decltype(mkstemp)>("mkstemp")(pattern);
  return is_pch_heap(pattern) ? make_pch_heap() : fail(EROFS, -1);
}

void* mmap(void* address, std::size_t size, int protection, int flags, int file,
           off_t offset) noexcept {
  if (flags == (MAP_PRIVATE | MAP_FIXED) && file >= 0) {
    char* const piece = static_cast<char*>(address);
    if ((file == pch_descriptor && pch_heap().add_header_piece(piece, size, file, offset)) ||
        (file == heap_descriptor && pch_heap().add_empty_piece(piece, size, file, offset))) {
      return address;
    }
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  char* const mapped = reinterpret_cast<char*>(
      ::syscall(SYS_mmap, address, size, long{protection}, long{flags}, long{file}, offset));
  if (mapped != MAP_FAILED) pch_heap().note_mapping(mapped, size);
  return mapped;
}

std::time_t time(std::time_t* copy) noexcept {
  timespec now{};
  if (!mounted) ::clock_gettime(CLOCK_REALTIME, &now);
  if (copy) *copy = now.tv_sec;
  return now.tv_sec;
}

pid_t getpid() noexcept {
  if (!compiling) return static_cast<pid_t>(::syscall(SYS_getpid));
  asked_for_unit_id = !unopened_pch;  // An earlier call only names the heap's file.
  return unit_id(*compiling, mounted->visits().reads);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)

}  // namespace kiln::worker
