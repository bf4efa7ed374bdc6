#include "client/nvcc/whole/message_copy.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/system/child.hpp"

namespace kiln::nvcc {
namespace {

using Ends = std::pair<Descriptor, Descriptor>;

Ends make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("pipe2");
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

Ends make_terminal_like(int stream) {
  Descriptor reading{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
  const char* name = ::unlockpt(reading.get()) == 0 ? ::ptsname(reading.get()) : nullptr;
  Descriptor writing{name ? ::open(name, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1};
  termios mode{};
  if (::tcgetattr(writing.get(), &mode) != 0) throw_system_error("posix_openpt");
  ::cfmakeraw(&mode);
  ::tcsetattr(writing.get(), TCSANOW, &mode);
  if (winsize size{}; ::ioctl(stream, TIOCGWINSZ, &size) == 0) {
    ::ioctl(writing.get(), TIOCSWINSZ, &size);
  }
  return {std::move(reading), std::move(writing)};
}

}  // namespace

MessageCopy::MessageCopy(int stream)
    : stream_{stream}, child_has_ended_{::eventfd(0, EFD_CLOEXEC)} {
  if (!child_has_ended_) throw_system_error("eventfd");
  std::tie(reading_, writing_) = ::isatty(stream) ? make_terminal_like(stream) : make_pipe();
  const BlockedSignals left_to_main_thread;
  copier_ = std::thread{&MessageCopy::copy, this};
}

void MessageCopy::redirect() const {
  ::dup2(writing_.get(), stream_);
}

const std::string& MessageCopy::finish() {
  writing_ = {};
  ::eventfd_write(child_has_ended_.get(), 1);
  if (copier_.joinable()) copier_.join();
  return text_;
}

void MessageCopy::copy() {
  std::array<char, 16384> buffer{};
  std::array events{pollfd{reading_.get(), POLLIN}, pollfd{child_has_ended_.get(), POLLIN}};
  ::fcntl(reading_.get(), F_SETFL, O_NONBLOCK);
  while (TEMP_FAILURE_RETRY(::poll(events.data(), events.size(), -1)) > 0) {
    const ssize_t count = ::read(reading_.get(), buffer.data(), buffer.size());
    if (count <= 0) return;
    const std::string_view piece{buffer.data(), static_cast<std::size_t>(count)};
    write_all(stream_, piece);
    if (text_.size() <= limits::blob_bytes) text_ += piece;
  }
}

}  // namespace kiln::nvcc
