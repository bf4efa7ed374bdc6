#include "client/nvcc/stand_in.hpp"

#include "client/dropin/common/event_log.hpp"
#include "client/nvcc/nvcc_service.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"

namespace kiln::nvcc {
namespace {

using dropin::RunEvent;

/// Such as "cicc compute_90".
std::string name_of(const Program& tool) {
  std::string name{base_name(tool.file)};
  for (std::string_view word : tool.arguments) {
    if (word.starts_with("-arch=")) word.remove_prefix(std::string_view{"-arch="}.size());
    if (word.starts_with("compute_") || word.starts_with("sm_")) {
      return fmt::format("{} {}", name, word);
    }
  }
  return name;
}

/// fatbinary is no step, but with -G or -lineinfo it notes the source's path.
Program with_renamed_source(Program fatbinary, const StepContext& context) {
  const std::string option = "--ident=";
  for (std::string& word : fatbinary.arguments) {
    if (!word.starts_with(option)) continue;
    word = fmt::format("{}{}", option, seen_path(context.renames, word.substr(option.size())));
  }
  return fatbinary;
}

Result<int> serve(const Program& tool, const Step& step, NvccService& service) {
  const auto started = std::chrono::steady_clock::now();
  const auto [output, answer] = KILN_TRY(service.run(tool, step));
  KILN_TRY(step.finish(output, answer.log));
  count_answer(answer, started);
  return 0;
}

/// A hit writes its outputs, since the keys of later steps depend on them.
Result<int> explain(const Program& tool, const Step& step, const StepContext& context) {
  NvccService service;
  const auto explanation = KILN_TRY(service.explain(tool, step));
  if (explanation.would_hit) KILN_TRY(serve(tool, step, service));
  send_report(context, {.name = name_of(tool), .explanation = explanation});
  return explanation.would_hit ? 0 : 1;
}

Result<int> try_step(const Program& tool, const StepContext& context) try {
  if (context.mode == StepMode::survey && base_name(tool.file) == "ptxas") return 0;
  Step step{context};
  const auto read = step.read(tool);
  if (context.mode == StepMode::survey) {
    // A pass that cannot be read counts as one of another source, which voids the survey.
    send_report(context, read ? StepReport{step.source(), step.digest()} : StepReport{});
    return 0;
  }
  if (!read) return read.error();
  step.note_dependencies();
  if (context.mode == StepMode::explain) return explain(tool, step, context);
  NvccService service;
  return serve(tool, step, service);
} catch (const std::exception& fault) {
  return Error{.message = printable(fault.what())};
}

}  // namespace

Result<int> stand_in_for(const Program& tool) {
  const auto context = StepContext::from_environment();
  leave_steps_alone();
  if (!context) return tool.exec();
  if (base_name(tool.file) == "fatbinary") {
    // With --keep, nvcc would go on with the files of an earlier build.
    if (context->mode == StepMode::survey) return EXIT_FAILURE;
    return with_renamed_source(tool, *context).exec();
  }
  auto status = try_step(tool, *context);
  if (status) return status;
  if (context->mode != StepMode::build) {
    send_report(*context, {.name = name_of(tool), .why_local = status.error().message});
    return 1;
  }
  note_for_step(trace::Event::local_step);
  count(RunEvent::local_step, fmt::format("{}: {}", base_name(tool.file), status.error().message));
  return tool.exec();
}

}  // namespace kiln::nvcc
