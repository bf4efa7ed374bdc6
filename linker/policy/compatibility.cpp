#include "linker/policy/compatibility.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/binary/inspect.hpp"
#include "linker/policy/input_names.hpp"

namespace kiln {
namespace {

bool any_fits(std::span<const CodeForm> forms, Architecture target) {
  return std::ranges::any_of(forms, [&](const CodeForm& form) { return fits(form, target); });
}

std::set<Architecture> targets_of(const Record& record) {
  std::set<Architecture> targets;
  for (const CodeForm& form : forms_of(record)) {
    targets.insert({form.architecture.number, form.architecture.reach});
  }
  return targets;
}

}  // namespace

bool fits(const CodeForm& form, Architecture target) {
  using Reach = Architecture::Reach;
  Architecture built = form.architecture;
  // A link compiles LTO-IR for the target, just as a driver compiles PTX for the GPU.
  built.code = form.kind == Kind::cubin ? Architecture::Code::machine : Architecture::Code::ptx;
  return can_run_on(built, target) && (built.reach != Reach::exact || target.reach == Reach::exact);
}

bool offers(std::span<const CodeForm> forms, Kind kind, Architecture target) {
  return std::ranges::any_of(
      forms, [&](const CodeForm& form) { return form.kind == kind && fits(form, target); });
}

Result<void> check_fit(std::string_view name, std::span<const CodeForm> forms,
                       Architecture target) {
  if (any_fits(forms, target)) return {};
  return Error{ErrorCode::link_error,
               fmt::format("{} was built for {}, which cannot be linked for {}", name,
                           list_forms({forms.begin(), forms.end()}), to_string(target))};
}

Result<Architecture> default_target(std::span<const Record> inputs,
                                    std::optional<Architecture> gpu) {
  if (gpu && std::ranges::all_of(inputs, [&](const Record& input) {
        return input.kind != Kind::cubin && any_fits(forms_of(input), *gpu);
      })) {
    return *gpu;
  }
  // An input that was built for several says nothing about which one is meant.
  std::optional<Architecture> highest;
  for (const Record& input : inputs) {
    const auto targets = targets_of(input);
    if (targets.size() == 1) highest = std::max(highest, std::optional{*targets.begin()});
  }
  if (highest) return *highest;
  return Error{
      ErrorCode::bad_architecture,
      fmt::format("the inputs do not settle the target ({} has {}); pass one, such as -arch=sm_90",
                  input_name(0), inputs.front().arch)};
}

Version toolkit_of(const Record& record) {
  return parse_version(record.toolkit)
      .value_or(Version{.major = parse_number<std::uint32_t>(record.toolkit).value_or(0)});
}

Version newest_toolkit(std::span<const Record> records) {
  Version newest;
  for (const Record& record : records) newest = std::max(newest, toolkit_of(record));
  return newest;
}

Result<void> check_toolkits(std::span<const Record> inputs, Version nvjitlink) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Version made_by = toolkit_of(inputs[i]);
    const auto mismatch = [&](std::string_view rule) {
      return Error{
          ErrorCode::link_error,
          fmt::format("{} was made by CUDA {} and the linker is nvJitLink {}, but {}; compile and "
                      "link with the same --toolkit",
                      input_name(i), printable(inputs[i].toolkit), to_string(nvjitlink), rule)};
    };
    if (made_by > nvjitlink) return mismatch("a linker must be as new as its inputs");
    if (made_by && made_by.major != nvjitlink.major && inputs[i].kind == Kind::ltoir) {
      return mismatch("LTO-IR links only within its major version");
    }
  }
  return {};
}

}  // namespace kiln
