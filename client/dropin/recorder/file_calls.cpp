// The calls about files. Those that are one system call make it themselves: `dlsym` allocates, and
// cicc's allocator opens files while it holds its lock.

#include <dirent.h>

#include <cstdio>
#include <cstdlib>

#include "client/dropin/recorder/outputs.hpp"
#include "client/dropin/recorder/recorder.hpp"

namespace kiln::trace {
namespace {

void note_path(Event event, int directory, const char* path, const Finding& finding) {
  if (!path || !*path) return;  // The call was about a descriptor.
  if (directory == AT_FDCWD || *path == '/') {
    writer.note(event, path, {}, finding);
  } else {
    writer.note(Event::unusual, "openat", path);
  }
}

/// `file` is negative if the call failed.
void note_open(int directory, const char* path, bool writes, int file) {
  const Finding finding = file < 0 ? Finding{errno} : find("", file, AT_EMPTY_PATH);
  note_path(writes ? Event::write : Event::read, directory, path, finding);
}

/// Passes on the `result` of a call that asked about the path.
int note_probe(int directory, const char* path, long result) {
  Finding finding{errno};
  if (result == 0 || (errno != ENOENT && errno != ENOTDIR)) finding = find(path, directory);
  if (result == 0 && finding.error != 0) finding.error = ESTALE;
  note_path(Event::probe, directory, path, finding);
  return static_cast<int>(result);
}

FILE* note_stream(const char* path, const char* mode, FILE* stream) {
  const bool writes = *mode != 'r' || std::strchr(mode, '+');
  note_open(AT_FDCWD, path, writes, stream ? ::fileno(stream) : -1);
  return stream;
}

int note_unusual(const char* call, const char* path, long result) {
  writer.note(Event::unusual, call, path);
  return static_cast<int>(result);
}

}  // namespace

// On x86-64, a variadic `mode` arrives as a declared one does, and the functions that end in 64
// are the same as the others.

KILN_REPLACE(int, openat, int directory, const char* path, int flags, mode_t mode) {
  int file = directory == AT_FDCWD && (flags & O_TRUNC) ? create_output(path, flags, mode) : -1;
  if (file < 0) file = static_cast<int>(::syscall(SYS_openat, directory, path, flags, mode));
  note_open(directory, path, (flags & O_ACCMODE) != O_RDONLY, file);
  return file;
}
KILN_ALSO(openat64, openat);
KILN_ALSO(__openat_2, openat);
KILN_ALSO(__openat64_2, openat);

KILN_REPLACE(int, open, const char* path, int flags, mode_t mode) {
  return replaced_openat(AT_FDCWD, path, flags, mode);
}
KILN_ALSO(open64, open);
KILN_ALSO(__open_2, open);
KILN_ALSO(__open64_2, open);

KILN_REPLACE(FILE*, fopen, const char* path, const char* mode) {
  const int output = *mode == 'w' ? create_output(path, O_RDWR, DEFFILEMODE) : -1;
  FILE* stream =
      output < 0 ? next<decltype(replaced_fopen)>("fopen")(path, mode) : ::fdopen(output, mode);
  return note_stream(path, mode, stream);
}
KILN_ALSO(fopen64, fopen);

KILN_REPLACE(FILE*, freopen, const char* path, const char* mode, FILE* stream) {
  return note_stream(path, mode, next<decltype(replaced_freopen)>("freopen")(path, mode, stream));
}
KILN_ALSO(freopen64, freopen);

KILN_REPLACE(int, mkstemps, char* pattern, int suffix_size) {
  const int file = ::mkostemps(pattern, suffix_size, 0);
  note_open(AT_FDCWD, pattern, true, file);
  return file;
}
KILN_ALSO(mkstemps64, mkstemps);

KILN_REPLACE(int, fstatat, int directory, const char* path, void* status, int flags) {
  return note_probe(directory, path, ::syscall(SYS_newfstatat, directory, path, status, flags));
}
KILN_ALSO(fstatat64, fstatat);

KILN_REPLACE(int, stat, const char* path, void* status) {
  return replaced_fstatat(AT_FDCWD, path, status, 0);
}
KILN_ALSO(stat64, stat);

KILN_REPLACE(int, lstat, const char* path, void* status) {
  return replaced_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
KILN_ALSO(lstat64, lstat);

// Programs that were built before glibc 2.33 call these three.
KILN_REPLACE(int, __fxstatat, int, int directory, const char* path, void* status, int flags) {
  return replaced_fstatat(directory, path, status, flags);
}
KILN_ALSO(__fxstatat64, __fxstatat);

KILN_REPLACE(int, __xstat, int, const char* path, void* status) {
  return replaced_stat(path, status);
}
KILN_ALSO(__xstat64, __xstat);

KILN_REPLACE(int, __lxstat, int, const char* path, void* status) {
  return replaced_lstat(path, status);
}
KILN_ALSO(__lxstat64, __lxstat);

KILN_REPLACE(int, access, const char* path, int mode) {
  return note_probe(AT_FDCWD, path, ::syscall(SYS_access, path, mode));
}

KILN_REPLACE(int, faccessat, int directory, const char* path, int mode, int flags) {
  const int result = next<decltype(replaced_faccessat)>("faccessat")(directory, path, mode, flags);
  return note_probe(directory, path, result);
}

KILN_REPLACE(char*, realpath, const char* path, char* buffer) {
  static std::atomic<decltype(&replaced_realpath)> own;  // GCC calls it for each system header.
  if (!own) own = next<decltype(replaced_realpath)>("realpath", "GLIBC_2.3");
  char* real = own.load()(path, buffer);
  if (real) writer.note(Event::real_path, path, real);
  return real;
}
KILN_ALSO(__realpath_chk, realpath);

KILN_REPLACE(DIR*, opendir, const char* path) {
  writer.note(Event::listing, path);
  return next<decltype(replaced_opendir)>("opendir")(path);
}

KILN_REPLACE(int, chdir, const char* path) {
  return note_unusual("chdir", path, ::syscall(SYS_chdir, path));
}

KILN_REPLACE(int, mkdir, const char* path, mode_t mode) {
  return note_unusual("mkdir", path, ::syscall(SYS_mkdir, path, mode));
}

KILN_REPLACE(int, rename, const char* from, const char* to) {
  return note_unusual("rename", to, ::syscall(SYS_rename, from, to));
}

}  // namespace kiln::trace
