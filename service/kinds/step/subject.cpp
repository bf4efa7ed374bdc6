#include "service/kinds/step/subject.hpp"

#include "core/base/files.hpp"
#include "core/binary/inspect.hpp"
#include "core/options/architecture.hpp"
#include "service/kinds/kernel_names.hpp"

namespace kiln {
namespace {

/// What follows the unit's last #include, which ends in a line marker with the flag 2. The rest has
/// the kernels of libraries, used or not.
std::string_view after_includes(std::string_view preprocessed) {
  const std::size_t marker = preprocessed.rfind("\" 2\n");
  return marker == std::string_view::npos ? preprocessed : preprocessed.substr(marker);
}

NameList kernels_of(const StepSubjects::Files& inputs, const StepSubjects::Files& outputs) {
  for (const auto* files : {&outputs, &inputs}) {
    for (const auto& [name, bytes] : *files) {
      const auto record = inspect_binary(bytes);
      if (record && !record->kernels.empty()) return kernels_in(*record);
    }
  }
  for (const auto& [name, bytes] : inputs) {
    if (name.ends_with(".ii")) return kernels_declared_in(after_includes(bytes));
  }
  return {};
}

/// cicc is given "-arch compute_90", and ptxas "-arch=sm_90". cudafe++ writes host code.
std::string target_of(const protocol::StepRequest& request) {
  std::string_view before;
  for (const std::string_view word : request.setting.arguments) {
    if (before == "-arch" || word.starts_with("-arch=")) {
      const auto target = parse_architecture(word.substr(word.find('=') + 1));
      if (target) return to_string(*target);
    }
    before = word;
  }
  return request.tool.name == "cudafe++" ? "host" : "";
}

}  // namespace

JobSubject StepSubjects::of(const StepTask& step, const Files& inputs, const Files& outputs) {
  return {kernels_of(inputs, outputs), target_of(*step.request), toolkit_of(step)};
}

/// A toolkit of nvcc alone has no library to ask, but each tool holds the banner that it prints.
std::string StepSubjects::toolkit_of(const StepTask& step) {
  if (auto known = toolkits_.find(step.tool_stamp)) return *std::move(known);
  constexpr std::string_view banner = "Cuda compilation tools, release ";
  std::string version;
  const auto file = read_file(step.tool);
  if (const std::size_t at = file ? file->find(banner) : std::string::npos;
      at != std::string::npos) {
    const std::size_t start = at + banner.size();
    version = file->substr(start, file->find_first_not_of("0123456789.", start) - start);
  }
  toolkits_.put(step.tool_stamp, version);
  return version;
}

}  // namespace kiln
