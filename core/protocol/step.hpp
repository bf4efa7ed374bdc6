#pragma once

// The messages for a step: one run of cudafe++, cicc or ptxas that nvcc asks for.

#include <map>

#include "core/protocol/protocol.hpp"

namespace kiln::protocol {

struct StepTool {
  std::string name;   ///< "cudafe++", "cicc" or "ptxas".
  BlobDigest digest;  ///< Of its file.
  std::string path;   ///< The caller's copy. Only a private service looks there.
};

/// What `stat` says of a source. ptxas writes both numbers into its line tables.
struct SourceStatus {
  std::uint64_t size = 0;
  std::uint64_t modified = 0;  ///< In Unix time.
};

/// All that a tool can find out, apart from its inputs' bytes. A tool that asks about any other
/// path ends with `unsupported`, since it would have got an answer on the caller's machine.
struct StepSetting {
  std::vector<std::string> arguments;
  std::map<std::string, BlobDigest> inputs;  ///< By their names in the arguments.
  std::vector<std::string> outputs;          ///< The files that the tool may leave behind.
  /// Files that the tool may look up but not open. One without a status is absent.
  std::map<std::string, std::optional<SourceStatus>> sources;
  std::string directory;        ///< The working directory.
  std::string shell_directory;  ///< PWD, if it is another name for that.
  /// Sets apart steps that are otherwise equal. The tool's process id comes from the key, and ends
  /// the module id of a unit that defines nothing external.
  std::string seed;
};

/// POST /v1/step gives a `Reply`; POST /v1/explain/step gives an `ExplainReply`.
struct StepRequest {
  StepTool tool;
  StepSetting setting;
  /// The inputs as zstd frames, once the service has asked for them. They are not in the envelope,
  /// whose blobs are stored: no later step has the same input.
  std::map<std::string, std::string> compressed_inputs;
  Envelope envelope;
};

/// A step's one product is a zstd frame of this. The answer's log is the tool's stderr.
struct StepOutput {
  std::map<std::string, std::string> files;
  std::string standard_output;
  /// The environment variables that the tool asked for. It found none of the caller's.
  std::vector<std::string> variables;
};

}  // namespace kiln::protocol
