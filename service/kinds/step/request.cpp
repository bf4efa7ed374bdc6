// Planning a step.

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "service/kinds/job_request.hpp"
#include "service/kinds/request_body.hpp"
#include "service/kinds/step/step_task.hpp"

namespace kiln {
namespace {

Result<void> check_step(const protocol::StepSetting& setting) {
  if (setting.arguments.size() > limits::options ||
      setting.inputs.size() + setting.outputs.size() > limits::options ||
      setting.sources.size() > limits::table_entries) {
    return Error{ErrorCode::too_large,
                 fmt::format("a step takes at most {} arguments, as many files, and {} sources",
                             limits::options, limits::table_entries)};
  }
  if (setting.inputs.empty()) return Error{ErrorCode::bad_request, "a step needs an input"};
  for (const std::string& argument : setting.arguments) {
    if (!contains(argument, '\0')) continue;
    return Error{ErrorCode::bad_option, fmt::format("{} has a NUL in it", quote(argument))};
  }
  return {};
}

/// Such as "cicc k.cpp1.ii".
std::string label_of(const protocol::StepRequest& request) {
  const auto& inputs = request.setting.inputs;
  const auto main_input = std::ranges::find_if(
      inputs, [](const auto& input) { return !input.first.ends_with(".module_id"); });
  std::string_view name =
      base_name((main_input == inputs.end() ? inputs.begin() : main_input)->first);
  if (name.starts_with(neutral::temporary)) name.remove_prefix(neutral::temporary.size());
  return fmt::format("{} {}", request.tool.name, printable(name.substr(0, limits::path_bytes)));
}

Recipe recipe_of(const protocol::StepRequest& request, const std::string& label) {
  const protocol::StepSetting& setting = request.setting;
  Recipe recipe{{"step", "", label},
                {"tool", request.tool.name, to_hex(request.tool.digest)},
                {"directory", "", setting.directory},
                {"PWD", "", setting.shell_directory},
                {"seed", "", to_hex(digest_of(setting.seed))}};
  add_options(recipe, setting.arguments,
              [&](const auto& word) { return setting.inputs.contains(word); });
  for (const auto& [name, digest] : setting.inputs) {
    recipe.push_back({"input", name, to_hex(digest)});
  }
  for (const std::string& name : setting.outputs) recipe.push_back({"output", name, name});
  for (const auto& [path, status] : setting.sources) {
    recipe.push_back({"size and time", path,
                      status ? fmt::format("{} {}", status->size, status->modified) : "none"});
  }
  return recipe;
}

class StepJobRequest final : public JobRequest {
 public:
  StepJobRequest(const JobKind& of_kind, protocol::StepRequest request)
      : JobRequest{of_kind, std::exchange(request.envelope, {})},
        request_{std::make_shared<const protocol::StepRequest>(std::move(request))} {}

  Plan plan(const RequestBlobs&, std::span<const protocol::ToolkitInfo> toolkits) const override {
    KILN_TRY(check_step(request_->setting));
    const protocol::ToolkitInfo& tool = toolkits.front();
    Task task{.label = label_of(*request_),
              .details = StepTask{request_, tool.directory, tool.fingerprint}};
    task.recipe = recipe_of(*request_, task.label);
    task.key = key_of(kind, task.recipe);
    for (const auto& [name, digest] : request_->setting.inputs) {
      if (!request_->compressed_inputs.contains(name)) task.inputs_to_send.push_back(digest);
    }
    return task;
  }

  bool is_slow_to_plan() const override { return false; }
  std::string_view toolkit_name() const override { return {}; }
  const protocol::StepTool* step_tool() const override { return &request_->tool; }
  // Each step has a client process of its own, which neither repeats it nor prefetches it.
  std::optional<std::string> encoded() const override { return std::nullopt; }
  std::optional<InputsDigest> inputs_digest() const override { return std::nullopt; }

 private:
  std::shared_ptr<const protocol::StepRequest> request_;
};

}  // namespace

std::unique_ptr<JobRequest> read_step_request(const JobKind& kind, std::string body,
                                              Encoding encoding) {
  return std::make_unique<StepJobRequest>(
      kind, read_binary_body<protocol::StepRequest>(kind, std::move(body), encoding));
}

}  // namespace kiln
