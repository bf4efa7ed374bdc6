#pragma once

// The messages for a whole nvcc command. No job makes its result: a client runs nvcc, records what
// that read, and publishes both. Paths are under the names of client/nvcc/whole/roots.hpp.

#include <map>

#include "core/protocol/protocol.hpp"
#include "core/source/file_table.hpp"

namespace kiln::protocol {

/// All that a command's key covers.
struct CommandInputs {
  std::string source;
  BlobDigest source_digest;
  BlobDigest nvcc_digest;
  std::vector<std::string> arguments;  ///< With those of response files.
  /// The rest, by the name under which `kiln explain` shows it.
  std::map<std::string, std::string> settings;
};

/// POST /v1/command gives a `Reply`, in which a `Need` without paths is a miss.
/// POST /v1/explain/command gives an `ExplainReply`.
struct CommandRequest {
  CommandInputs inputs;
  /// Here and not among the blobs, since it only answers the paths that the last round asked about.
  FileTable files;
  Envelope envelope;
};

/// A command's one product is a zstd frame of this. It names no file, so that a publisher cannot
/// choose where a caller writes.
struct CommandOutput {
  std::string code;  ///< The object, or the cubin or its like.
  std::string depfile;
  std::string standard_output;
  std::string standard_error;
};

struct CommandResult {
  ReadSet reads;
  std::string compressed_output;
  std::uint32_t milliseconds = 0;
};

/// POST /v1/publish takes this, and gives no body.
struct Publication {
  CommandRequest request;
  CommandResult result;
};

}  // namespace kiln::protocol
