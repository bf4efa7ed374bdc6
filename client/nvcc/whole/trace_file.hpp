#pragma once

#include <vector>

#include "client/dropin/recorder/trace.hpp"
#include "client/nvcc/command_line.hpp"
#include "core/base/files.hpp"

namespace kiln::nvcc {

/// An entry of the trace with its texts, which last as long as their `TraceFile`.
struct TracedCall {
  const trace::Entry& entry;
  std::string_view first;
  std::string_view second;
};

/// The memory that the recorder writes to.
class TraceFile {
 public:
  /// Throws `Failure` or `system_error` if this machine cannot record.
  TraceFile();

  /// Has the programs that this process starts record themselves.
  void put_into_environment(const CommandLine& command) const;
  /// In the order in which they were made. Fails if the memory ran out.
  Result<std::vector<TracedCall>> calls() const;

 private:
  std::string recorder_;
  Descriptor file_;
  std::string path_;
  MappedFile mapped_{file_};
};

/// For a step that Kiln stands in for, since the recorder cannot tell its calls from Kiln's own.
void note_for_step(trace::Event event, std::string_view text = {});

}  // namespace kiln::nvcc
