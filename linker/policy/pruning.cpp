#include "linker/policy/pruning.hpp"

#include <algorithm>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

using Names = std::vector<std::string>;

/// Sorted, so that their order makes no difference to the key.
Names as_symbols(const Names& names, const LoweredNames& lowered) {
  std::set<std::string> symbols;
  for (const std::string& name : names) {
    auto found = lowered.find(name);
    if (found == lowered.end()) found = lowered.find('&' + name);
    symbols.insert(found == lowered.end() ? name : found->second);
  }
  return {symbols.begin(), symbols.end()};
}

Result<void> check_names(const Names& names) {
  if (names.size() > limits::name_expressions) {
    return Error{ErrorCode::too_large,
                 fmt::format("a link keeps at most {} names", limits::name_expressions)};
  }
  for (const std::string& name : names) {
    if (name.empty() || name.find('\0') != std::string::npos) {
      return Error{ErrorCode::bad_option,
                   fmt::format("{} is not a name that can be kept", quote(name))};
    }
  }
  return {};
}

Names joined(Names first, const std::optional<Names>& second) {
  if (second) first.insert(first.end(), second->begin(), second->end());
  return first;
}

}  // namespace

bool prunes(const LinkSpec& spec) {
  return spec.keep.kernels || spec.keep.globals || spec.options.optimize_unused_variables ||
         !spec.options.kernels_used.empty() || !spec.options.variables_used.empty();
}

Result<void> add_pruning(const LinkSpec& spec, LinkPlan& plan) {
  if (spec.keep.kernels && spec.keep.kernels->empty()) {
    return Error{ErrorCode::bad_option, "the list of kernels to keep is empty"};
  }
  for (const auto* names : {&spec.keep.kernels, &spec.keep.globals}) {
    KILN_TRY(check_names(names->value_or(Names{})));
  }
  if (spec.keep.kernels) plan.keep.kernels = as_symbols(*spec.keep.kernels, plan.names);
  if (spec.keep.globals) plan.keep.globals = as_symbols(*spec.keep.globals, plan.names);
  plan.kernels_used = as_symbols(spec.options.kernels_used, plan.names);

  Names kernels = joined(plan.kernels_used, plan.keep.kernels);
  const Names variables =
      joined(as_symbols(spec.options.variables_used, plan.names), plan.keep.globals);
  // Given a list of variables alone, nvJitLink drops every kernel of its cubins and PTX.
  if (kernels.empty() && !variables.empty()) kernels = {"*"};

  Names options;
  for (const std::string& kernel : kernels) options.push_back("-kernels-used=" + kernel);
  for (const std::string& variable : variables) options.push_back("-variables-used=" + variable);
  if (variables.empty() && (plan.keep.globals || spec.options.optimize_unused_variables)) {
    options.emplace_back("-optimize-unused-variables");
  }
  for (LinkStep& step : plan.steps) step.options = joined(std::move(step.options), options);

  if (plan.partial && prunes(spec)) {
    plan.remarks += "warning: -r keeps all kernels; say what to keep in the last link\n";
  }
  if (plan.keep.globals && std::ranges::none_of(plan.steps, &LinkStep::lto)) {
    plan.remarks += "warning: all globals stay, since only those of LTO-IR can be dropped\n";
  }
  return {};
}

bool matches_pattern(std::string_view symbol, std::string_view pattern) {
  for (const std::string_view part : split(pattern, '*')) {
    const std::size_t at = symbol.find(part);
    if (at == std::string_view::npos) return false;
    symbol.remove_prefix(at + part.size());
  }
  return true;
}

}  // namespace kiln
