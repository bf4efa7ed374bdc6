// Planning a whole nvcc command, and reading its published result.

#include "core/base/try.hpp"
#include "core/protocol/command.hpp"
#include "core/source/paths.hpp"
#include "service/kinds/command/publication.hpp"
#include "service/kinds/request_body.hpp"

namespace kiln {
namespace {

Recipe recipe_of(const protocol::CommandInputs& inputs) {
  // A command's result is made of its steps', and is retired with them.
  Recipe recipe{{"schema of steps", "", std::string{job_kind("step").schema}},
                {"command", "", inputs.source},
                {"source", "", to_hex(inputs.source_digest)},
                {"tool", "nvcc", to_hex(inputs.nvcc_digest)}};
  add_options(recipe, inputs.arguments, [&](const auto& word) { return word == inputs.source; });
  for (const auto& [name, value] : inputs.settings) recipe.push_back({"setting", name, value});
  return recipe;
}

class CommandJobRequest final : public JobRequest {
 public:
  explicit CommandJobRequest(protocol::CommandRequest request)
      : JobRequest{command_kind, std::move(request.envelope)},
        inputs_{std::move(request.inputs)},
        files_{std::make_shared<const FileTable>(std::move(request.files))} {}

  Plan plan(const RequestBlobs&, std::span<const protocol::ToolkitInfo>) const override {
    if (inputs_.arguments.size() + inputs_.settings.size() > limits::options) {
      return Error{ErrorCode::too_large,
                   fmt::format("a command takes at most {} arguments", limits::options)};
    }
    KILN_TRY(check_file_states(files_->files));
    Task task{.label = printable(base_name(inputs_.source).substr(0, limits::path_bytes)),
              .files = files_,
              .recipe = recipe_of(inputs_)};
    task.key = key_of(kind, task.recipe);
    return task;
  }

  bool is_slow_to_plan() const override { return false; }
  std::string_view toolkit_name() const override { return {}; }
  // Each command has a client process of its own, which neither repeats it nor prefetches it.
  std::optional<std::string> encoded() const override { return std::nullopt; }
  std::optional<InputsDigest> inputs_digest() const override { return std::nullopt; }

 private:
  protocol::CommandInputs inputs_;
  std::shared_ptr<const FileTable> files_;
};

}  // namespace

std::unique_ptr<JobRequest> read_command_request(const JobKind& kind, std::string body,
                                                 Encoding encoding) {
  return std::make_unique<CommandJobRequest>(
      read_binary_body<protocol::CommandRequest>(kind, std::move(body), encoding));
}

Publication read_publication(std::string body, Encoding encoding) {
  auto [request, result] =
      read_binary_body<protocol::Publication>(command_kind, std::move(body), encoding);
  check_file_states(result.reads.files).value();
  if (result.compressed_output.size() > limits::blob_bytes) {
    throw Failure{
        {ErrorCode::too_large, fmt::format("the output is larger than the limit of {} MiB",
                                           limits::blob_bytes / limits::mib)}};
  }
  JobOutput output{{.reads = std::move(result.reads), .milliseconds = result.milliseconds}};
  const Record record{.kind = Kind::files, .blob = digest_of(result.compressed_output)};
  output.add({record, std::move(result.compressed_output)});
  return {std::make_unique<CommandJobRequest>(std::move(request)), std::move(output)};
}

}  // namespace kiln
