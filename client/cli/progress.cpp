#include "client/cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {

Progress::Progress(std::size_t total)
    : total_{total}, visible_{total > 0 && ::isatty(STDERR_FILENO)} {
  draw();
}

Progress::~Progress() {
  if (visible_) write_all(STDERR_FILENO, "\n");
}

void Progress::count(const Result<Artifact>& result) {
  const std::scoped_lock lock{mutex_};
  ++done_;
  if (!result) ++failed_;
  if (result && result->cached) ++cached_;
  draw();
}

void Progress::draw() const {
  if (!visible_) return;
  constexpr std::size_t width = 30;
  const std::size_t filled = width * done_ / total_;
  // The line never gets shorter, so it covers the last one without an escape sequence.
  std::string line = fmt::format("[{}{}] {}/{}, {} cached{}", std::string(filled, '#'),
                                 std::string(width - filled, '.'), done_, total_, cached_,
                                 failed_ ? fmt::format(", {} failed", failed_) : "");
  // A carriage return cannot go back over a line that has wrapped.
  winsize window{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
      line.size() >= window.ws_col) {
    line.erase(0, line.size() - window.ws_col + 1);
  }
  write_all(STDERR_FILENO, '\r' + line);
}

}  // namespace kiln::cli
