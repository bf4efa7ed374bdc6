#pragma once

#include "client/nvcc/program.hpp"
#include "client/nvcc/step_context.hpp"
#include "client/nvcc/step_names.hpp"
#include "core/protocol/step.hpp"

namespace kiln::nvcc {

/// They act on a tool's own temporary files, memory, colours and share of make's job slots.
constexpr std::array harmless_variables{
    "TMPDIR", "TMP", "TEMP", "TEMPDIR", "NOCOLOR", "MALLOC_CONF", "OPENSSL_ia32cap", "MAKEFLAGS"};

/// One run of a tool, put into the names that the service sees. Any error means that the step has
/// to run locally, and says why.
class Step {
 public:
  /// `context` must outlive this.
  explicit Step(const StepContext& context) : context_{context}, names_{context.renames} {}

  /// Reads the inputs that the tool's arguments name.
  Result<void> read(const Program& tool);

  const protocol::StepSetting& setting() const { return setting_; }
  const std::map<std::string, std::string>& inputs() const { return inputs_; }
  /// The real path of the source that it compiles. Empty for ptxas.
  const std::string& source() const { return source_; }
  /// Of the arguments and the preprocessed code or PTX, whatever the module id.
  const std::string& digest() const { return digest_; }

  /// Tells the trace of a whole command what the step depends on, beyond its inputs.
  void note_dependencies() const;
  /// Writes the outputs and prints the messages, with the caller's paths.
  Result<void> finish(const protocol::StepOutput& output, std::string_view log) const;

 private:
  bool has_option(std::string_view name) const;
  Result<void> read_argument(std::string_view option, std::string& word);
  Result<void> read_input(const std::string& path, const std::string& seen);
  void list_sources(std::string_view ptx);
  void set_directory();
  void name_module();

  const StepContext& context_;
  StepNames names_;
  protocol::StepSetting setting_;
  std::map<std::string, std::string> inputs_;
  std::vector<std::string> generated_code_;  ///< The outputs that have line markers.
  bool is_ptxas_ = false;
  std::string code_path_;
  BlobDigest code_digest_;
  std::string digest_;
  bool needs_real_process_id_ = false;  ///< If that goes into the module id.
  std::string source_;
};

}  // namespace kiln::nvcc
