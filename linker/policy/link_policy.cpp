#include "linker/policy/link_policy.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"
#include "linker/policy/compatibility.hpp"
#include "linker/policy/input_names.hpp"
#include "linker/policy/mitigation.hpp"
#include "linker/policy/pruning.hpp"

namespace kiln {
namespace {

constexpr Version first_that_prunes_ltoir{12, 2};  // 12.1 crashes.
constexpr Version first_with_partial_links{13, 1};
constexpr Version first_that_keeps_functions{13, 3};
constexpr Version first_known_with_nvvm_latest{13, 3};

Error conflict(std::string message) {
  return {ErrorCode::bad_option, std::move(message)};
}

Error lacks(std::string_view feature, Version needed, Version found) {
  return {ErrorCode::unsupported,
          fmt::format("{} needs nvJitLink {} or later, and this is {}; use a newer toolkit",
                      feature, to_string(needed), to_string(found))};
}

bool is_module(Kind kind) {
  return kind == Kind::cubin || kind == Kind::ptx || kind == Kind::ltoir;
}

bool is_partial(const LinkSpec& spec) {
  return spec.options.relocatable || spec.emit == Kind::ltoir;
}

bool lists_what_to_keep(const LinkStep& step) {
  return std::ranges::any_of(step.options, [](std::string_view option) {
    return option.starts_with("-kernels-used=") || option.starts_with("-variables-used=");
  });
}

Result<void> check_inputs(std::span<const Record> inputs) {
  if (inputs.empty()) return Error{ErrorCode::bad_request, "a link needs at least one input"};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].kind == Kind::optixir) {
      return Error{ErrorCode::bad_input,
                   fmt::format("{} is OptiX-IR, which only OptiX reads", input_name(i))};
    }
    if (inputs[i].kind == Kind::files) {
      return Error{ErrorCode::bad_input,
                   fmt::format("{} is the result of one of nvcc's steps", input_name(i))};
    }
    if (forms_of(inputs[i]).empty()) {
      return Error{ErrorCode::link_error,
                   fmt::format("{} has no relocatable device code, so the link would leave it out; "
                               "build it with nvcc -dc or -dlto",
                               input_name(i))};
    }
  }
  return {};
}

/// Whether the inputs are one program in several forms, to go into a fatbin as they are.
bool is_bundle(const LinkSpec& spec, std::span<const Record> inputs) {
  if (spec.emit != Kind::fatbin || prunes(spec) || !spec.options.flags.empty()) return false;
  std::set<CodeForm> forms;
  std::set<Architecture> built_for;
  std::map<Architecture, const Record*> by_gpu;
  for (const Record& input : inputs) {
    const CodeForm form = forms_of(input).front();
    if (!is_module(input.kind) || !forms.insert(form).second) return false;
    const bool unfinished = input.kind == Kind::ltoir || !input.unresolved.empty();
    if (unfinished && !is_partial(spec)) return false;
    built_for.insert(form.architecture);
    if (input.kind == Kind::ltoir) continue;
    // A GPU gets one entry, so two for the same GPU must not differ in their kernels.
    const Architecture gpu{form.architecture.number, form.architecture.reach};
    const Record* twin = by_gpu.emplace(gpu, &input).first->second;
    if (twin->kernels != input.kernels) return false;
  }
  const auto& asked = spec.options.architectures;
  return asked.empty() || std::set(asked.begin(), asked.end()) == built_for;
}

/// `-lto` follows from the inputs. If an input has both LTO-IR and a cubin, a partial link takes
/// the cubin unless asked otherwise, since a cubin can be linked with any other code.
bool uses_lto(const LinkSpec& spec, std::span<const Record> inputs, Architecture target) {
  const bool preferred = !spec.options.relocatable || spec.options.lto || spec.emit == Kind::ltoir;
  return std::ranges::any_of(inputs, [&](const Record& input) {
    const auto forms = forms_of(input);
    return offers(forms, Kind::ltoir, target) && (preferred || !offers(forms, Kind::cubin, target));
  });
}

Result<Kind> output_of(const LinkSpec& spec, Architecture target, bool lto) {
  const bool is_virtual = target.code == Architecture::Code::ptx;
  if (spec.options.ptx && spec.emit.value_or(Kind::ptx) != Kind::ptx) {
    return conflict(fmt::format("-ptx is at odds with asking for {}", name_of(*spec.emit)));
  }
  if (spec.emit == Kind::cubin && is_virtual) {
    return Error{
        ErrorCode::bad_architecture,
        fmt::format("{} has no cubin; use an sm_ target, or --emit ptx", to_string(target))};
  }
  if (spec.emit && is_module(*spec.emit)) return *spec.emit;
  if (spec.emit && spec.emit != Kind::fatbin) {
    return conflict(fmt::format("a link cannot emit {}; choose cubin, ptx, ltoir or fatbin",
                                name_of(*spec.emit)));
  }
  if (spec.options.ptx) return Kind::ptx;
  if (spec.options.relocatable && lto) return Kind::ltoir;
  return is_virtual ? Kind::ptx : Kind::cubin;
}

Result<void> check_features(const LinkSpec& spec, Kind output, Version nvjitlink) {
  if (is_partial(spec) && nvjitlink < first_with_partial_links) {
    return lacks(spec.options.relocatable ? "an incremental link (-r)" : "a link to LTO-IR",
                 first_with_partial_links, nvjitlink);
  }
  if (contains(spec.options.flags, "-nvvm-latest") && nvjitlink < first_known_with_nvvm_latest) {
    return lacks("-nvvm-latest", first_known_with_nvvm_latest, nvjitlink);
  }
  if (output == Kind::ptx && is_partial(spec)) {
    return conflict("an incremental link (-r) cannot give PTX; ask for a cubin or LTO-IR");
  }
  if (output == Kind::ltoir && prunes(spec)) {
    return conflict("LTO-IR cannot be pruned; say what to keep in the last link");
  }
  if (output == Kind::ltoir && spec.emit == Kind::fatbin && nvjitlink < first_with_ltoir_output) {
    return lacks("a link to a fatbin of LTO-IR", first_with_ltoir_output, nvjitlink);
  }
  return {};
}

Result<LinkStep> decide_step(const LinkSpec& spec, std::span<const Record> inputs,
                             Architecture target, Version nvjitlink) {
  LinkStep step{.target = target, .lto = uses_lto(spec, inputs, target)};
  step.output = KILN_TRY(output_of(spec, target, step.lto));
  KILN_TRY(check_features(spec, step.output, nvjitlink));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    KILN_TRY(check_usable(input_name(i), forms_of(inputs[i]), step));
  }
  if (step.output != Kind::ptx) step.target.code = Architecture::Code::machine;
  step.packs = step.output == Kind::ltoir && nvjitlink < first_with_ltoir_output;

  step.options = {"-arch=" + to_string(step.target)};
  if (step.lto) step.options.emplace_back("-lto");
  if (step.output == Kind::ptx) step.options.emplace_back("-ptx");
  if (is_partial(spec)) step.options.emplace_back("-r");
  if (is_partial(spec) && step.lto && nvjitlink < first_that_keeps_functions) {
    // Left alone, 13.1 and 13.2 take the inputs for the whole program: they refuse calls to
    // functions that are still to come, and drop those that nothing calls yet.
    step.options.insert(step.options.end(), {"-Xptxas=-c", std::string{keep_functions_option}});
  }
  step.options.insert(step.options.end(), spec.options.flags.begin(), spec.options.flags.end());
  return step;
}

/// An expression that means different symbols in two inputs cannot stand for either.
void merge_names(std::span<const Record> inputs, LinkPlan& plan) {
  std::set<std::string> ambiguous;
  for (const Record& input : inputs) {
    for (const auto& [expression, symbol] : input.names) {
      if (plan.names.emplace(expression, symbol).first->second != symbol) {
        ambiguous.insert(expression);
      }
    }
  }
  for (const std::string& expression : ambiguous) {
    plan.names.erase(expression);
    plan.remarks += fmt::format(
        "warning: the name {} means something else in each of several inputs; use the lowered name "
        "that its compile gave\n",
        quote(expression));
  }
}

}  // namespace

Result<void> check_usable(std::string_view name, std::span<const CodeForm> forms,
                          const LinkStep& step) {
  KILN_TRY(check_fit(name, forms, step.target));
  if (step.output == Kind::cubin || offers(forms, Kind::ltoir, step.target)) return {};
  return Error{ErrorCode::link_error,
               fmt::format("{} has no LTO-IR, so {} output would leave it out; compile it with "
                           "-dlto, or use --emit cubin",
                           name, step.output == Kind::ptx ? "PTX" : "LTO-IR")};
}

Result<std::vector<Architecture>> link_targets(const LinkSpec& spec,
                                               std::span<const Record> inputs) {
  KILN_TRY(check_inputs(inputs));
  std::vector<Architecture> targets = spec.options.architectures;
  if (targets.size() > 1 && spec.emit != Kind::fatbin) {
    return Error{
        ErrorCode::bad_architecture,
        fmt::format("both {} and {} were asked for, but only --emit fatbin takes several targets",
                    to_string(targets[0]), to_string(targets[1]))};
  }
  if (!targets.empty()) return targets;
  // A later link may still raise the target of a partial result, and never lower it.
  const auto target = KILN_TRY(default_target(inputs, is_partial(spec) ? std::nullopt : spec.gpu));
  return std::vector{target};
}

Result<LinkPlan> decide_link(const LinkSpec& spec, std::span<const Record> inputs,
                             LinkerVersions versions) {
  const auto targets = KILN_TRY(link_targets(spec, inputs));
  if (spec.emit == Kind::fatbin && !versions.nvfatbin) {
    return Error{ErrorCode::unsupported,
                 fmt::format("a fatbin needs nvFatbin, which came with CUDA 12.4, and the toolkit "
                             "of nvJitLink {} has none; `kiln doctor` says how to add it",
                             to_string(versions.nvjitlink))};
  }
  LinkPlan plan{.output = Kind::fatbin, .partial = is_partial(spec)};
  merge_names(inputs, plan);
  if (is_bundle(spec, inputs)) return plan;

  KILN_TRY(check_toolkits(inputs, versions.nvjitlink));
  for (const Architecture target : targets) {
    plan.steps.push_back(KILN_TRY(decide_step(spec, inputs, target, versions.nvjitlink)));
  }
  // After an LTO link, nvJitLink writes the errors of a plain one into the log that it has freed.
  std::ranges::stable_sort(plan.steps, {}, &LinkStep::lto);
  KILN_TRY(add_pruning(spec, plan));
  for (LinkStep& step : plan.steps) {
    if (step.lto && versions.nvjitlink < first_that_prunes_ltoir && lists_what_to_keep(step)) {
      return lacks("naming what to keep of LTO-IR", first_that_prunes_ltoir, versions.nvjitlink);
    }
    step.options = with_mitigation(std::move(step.options), versions.nvjitlink);
  }
  if (spec.emit != Kind::fatbin) plan.output = plan.steps.front().output;
  return plan;
}

}  // namespace kiln
