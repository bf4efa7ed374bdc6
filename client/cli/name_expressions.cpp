#include "client/cli/name_expressions.hpp"

#include <future>

#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

Result<Artifact> compile_without_unknown_names(const Client& client, CompileRequest& request,
                                               const Words& optional) {
  // NVRTC stops after a hundred errors, so one compile may not report every unknown name.
  for (;;) {
    auto artifact = client.compile(request);
    if (artifact || artifact.error().code != ErrorCode::compile_error) return artifact;
    const std::string log = without_spaces(artifact.error().log);
    const auto is_refused = [&](const std::string& name) {
      const auto refusal = without_spaces(fmt::format(R"(Input name expression was: "{}")", name));
      return contains(optional, name) && log.find(refusal) != std::string::npos;
    };
    if (std::erase_if(request.names, is_refused) == 0) return artifact;
  }
}

Result<void> assign_names_to_units(const Client& client, std::vector<CompileRequest>& units,
                                   const Words& required) {
  const auto try_names = [&client](CompileRequest& unit) {
    CompileRequest trial = unit;
    trial.options.emplace_back("-rdc=true");
    // Any other error in the unit is reported when the unit is built.
    (void)compile_without_unknown_names(client, trial, unit.names);
    unit.names = std::move(trial.names);
  };
  std::vector<std::future<void>> trials;
  trials.reserve(units.size());
  for (CompileRequest& unit : units) trials.push_back(std::async(try_names, std::ref(unit)));
  for (auto& trial : trials) trial.get();

  for (const std::string& name : required) {
    const auto has_it = [&](const CompileRequest& unit) { return contains(unit.names, name); };
    if (std::ranges::any_of(units, has_it)) continue;
    return Error{ErrorCode::compile_error,
                 fmt::format("no source declares the name {}", quote(name))};
  }
  return {};
}

}  // namespace kiln::cli
