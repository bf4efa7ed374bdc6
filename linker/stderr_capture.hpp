#pragma once

#include <sys/types.h>

#include <string>

#include "core/base/files.hpp"

namespace kiln {

/// Captures what the process writes to stderr while this object lives. A stderr that can be read
/// back, such as a worker's, is not replaced, so that the messages of a crash still reach it.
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
