#include "linker/stderr_capture.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace kiln {
namespace {

/// Only files in memory have seals.
bool is_memory_file(int fd) {
  return fcntl(fd, F_GET_SEALS) >= 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

}  // namespace

StderrCapture::StderrCapture() {
  std::fflush(stderr);
  if (is_memory_file(STDERR_FILENO)) {
    start_ = lseek(STDERR_FILENO, 0, SEEK_END);
    return;
  }
  original_ = Descriptor{fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)};
  const Descriptor memory{memfd_create("stderr", MFD_CLOEXEC)};
  if (!original_ || !memory || dup2(memory.get(), STDERR_FILENO) < 0) {
    throw_system_error("capturing stderr");
  }
}

StderrCapture::~StderrCapture() {
  if (original_) dup2(original_.get(), STDERR_FILENO);
}

std::string StderrCapture::text() const {
  std::fflush(stderr);
  const off_t size = lseek(STDERR_FILENO, 0, SEEK_END) - start_;
  std::string text(std::clamp<off_t>(size, 0, limits::log_bytes), '\0');
  // An error that cannot be read must not pass for no error.
  if (size < 0 || pread(STDERR_FILENO, text.data(), text.size(), start_) < 0) {
    throw_system_error("reading stderr");
  }
  return text;
}

}  // namespace kiln
