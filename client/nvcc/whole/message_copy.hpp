#pragma once

#include <string>
#include <thread>

#include "core/base/files.hpp"

namespace kiln::nvcc {

/// Passes a child's stdout or stderr on as it comes, and keeps a copy. If this process's is a
/// terminal, so is the child's, which then has its colours.
class MessageCopy {
 public:
  /// `stream` is STDOUT_FILENO or STDERR_FILENO. Throws `system_error`.
  explicit MessageCopy(int stream);
  ~MessageCopy() { finish(); }
  MessageCopy(const MessageCopy&) = delete;
  MessageCopy& operator=(const MessageCopy&) = delete;

  /// For the child to call.
  void redirect() const;
  /// For when the child has ended. It does not wait for processes that the child left behind.
  const std::string& finish();

 private:
  void copy();

  const int stream_;
  Descriptor reading_;
  Descriptor writing_;
  Descriptor child_has_ended_;
  std::string text_;
  std::thread copier_;
};

}  // namespace kiln::nvcc
