#pragma once

#include "client/nvcc/whole/message_copy.hpp"
#include "client/nvcc/whole/whole_command.hpp"

namespace kiln::nvcc {

/// One run of nvcc as a child, under the recorder. Making one throws as its members do.
class Recording {
 public:
  /// `command` must outlive this.
  explicit Recording(const WholeCommand& command) : command_{command} {}

  /// Gives nvcc's exit status. If a signal ends nvcc, it ends this process too.
  int run(const Program& nvcc);
  /// After a run that succeeded.
  Result<protocol::CommandResult> result(std::set<std::string> facts);

 private:
  const WholeCommand& command_;
  TraceFile trace_;
  MessageCopy standard_output_{STDOUT_FILENO};
  MessageCopy standard_error_{STDERR_FILENO};
  std::chrono::milliseconds took_{};
};

}  // namespace kiln::nvcc
