#pragma once

#include <sys/types.h>

#include <string>

#include "core/base/files.hpp"

namespace kiln {

/// Shows what the process writes to stderr while this lives. A stderr that can be read back, such
/// as a worker's, stays in place, so that the last words of a crash still reach it.
class StderrCapture {
 public:
  StderrCapture();
  ~StderrCapture();
  StderrCapture(const StderrCapture&) = delete;
  StderrCapture& operator=(const StderrCapture&) = delete;

  std::string text() const;

 private:
  Descriptor original_;  ///< Set if stderr had to be replaced.
  off_t start_ = 0;
};

}  // namespace kiln
