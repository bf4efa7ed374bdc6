#include "client/dropin/recorder/outputs.hpp"

#include <array>
#include <cstdio>

#include "client/dropin/recorder/recorder.hpp"

namespace kiln::trace {
namespace {

/// The descriptor of each of `output_variables` while it is open, plus one.
constinit std::array<std::atomic<int>, output_variables.size()> open_outputs{};

int create_anew(const char* path, int flags, mode_t mode) {
  while (true) {  // Another command may make the file between the two calls.
    const long file = ::syscall(SYS_openat, AT_FDCWD, path, flags | O_CREAT | O_EXCL, mode);
    if (file >= 0 || errno != EEXIST) return static_cast<int>(file);
    const Finding old = find(path, AT_FDCWD, AT_SYMLINK_NOFOLLOW);
    if (old.error == 0 && (!S_ISREG(old.status.st_mode) || old.status.st_nlink > 1)) return -1;
    if (::unlink(path) != 0 && errno != ENOENT) return -1;
  }
}

/// `stream` is null for a bare descriptor.
void note_if_output(int file, FILE* stream) {
  for (std::size_t i = 0; i < open_outputs.size(); ++i) {
    if (file < 0 || open_outputs[i] != file + 1) continue;
    open_outputs[i] = 0;
    if (stream && std::fflush(stream) != 0) return;
    writer.note(Event::output, find_variable(output_variables[i]), {},
                find("", file, AT_EMPTY_PATH));
  }
}

}  // namespace

int create_output(const char* path, int flags, mode_t mode) {
  for (std::size_t i = 0; i < output_variables.size(); ++i) {
    const char* output = find_variable(output_variables[i]);
    if (!output || std::strcmp(path, output) != 0) continue;
    const int file = create_anew(path, flags, mode);
    open_outputs[i] = file + 1;
    return file;
  }
  return -1;
}

KILN_REPLACE(int, close, int file) {
  note_if_output(file, nullptr);
  return static_cast<int>(::syscall(SYS_close, file));
}

KILN_REPLACE(int, fclose, FILE* stream) {
  const int saved = errno;
  const bool had_failed = std::ferror(stream);
  note_if_output(::fileno(stream), stream);
  // libc's would not report a flush that has failed already.
  const bool flush_failed = !had_failed && std::ferror(stream);
  const int cause = flush_failed ? errno : saved;
  const int result = next<decltype(replaced_fclose)>("fclose")(stream);
  if (result != 0) return result;
  errno = cause;
  return flush_failed ? EOF : 0;
}

}  // namespace kiln::trace
