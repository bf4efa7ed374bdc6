#include "linker/link_step.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"
#include "core/binary/ltoir.hpp"
#include "linker/diagnosis.hpp"
#include "linker/policy/pruning.hpp"

namespace kiln {
namespace {

using Names = std::vector<std::string>;

bool is_exported_function(const Symbol& symbol) {
  return symbol.defined && symbol.type == Symbol::Type::function &&
         symbol.linkage == Symbol::Linkage::global;
}

Result<void> check_units(const LinkStep& step, const UnitInspector& inspector) {
  for (const LinkUnit& unit : inspector.units()) {
    KILN_TRY(check_usable(unit.name, unit.forms, step));
    if (inspector.is_finished(unit)) {
      return Error{ErrorCode::link_error,
                   fmt::format("{} is a finished program, which a link would leave out; compile it "
                               "with -rdc=true or -dlto, or link it with -r",
                               unit.name)};
    }
  }
  return {};
}

/// The functions that both LTO-IR and another unit define. LTO inlines and drops such a function
/// before the cubins are added, so nvJitLink would not report the duplicate.
Names defined_on_both_sides(const UnitInspector& inspector) {
  std::vector<LinkUnit> lto_units;
  std::ranges::copy_if(inspector.units(), std::back_inserter(lto_units),
                       [&](const LinkUnit& unit) { return inspector.is_lto(unit); });
  if (lto_units.empty()) return {};
  std::set<std::string> native;
  for (const LinkUnit& unit : inspector.units()) {
    if (inspector.is_lto(unit)) continue;
    for (const Symbol& symbol : inspector.symbols(unit).value_or(Symbols{})) {
      if (is_exported_function(symbol)) native.insert(symbol.name);
    }
  }
  if (native.empty()) return {};
  Names both;
  for (const Symbol& symbol : inspector.lto_symbols(lto_units).value_or(Symbols{})) {
    if (is_exported_function(symbol) && native.contains(symbol.name)) both.push_back(symbol.name);
  }
  return both;
}

/// Two inputs may each have a static kernel or variable of one name. A cubin then holds both, and
/// LTO renames one to NAME$2, so a lowered name would lead to either.
Names ambiguous_names(const LoweredNames& names, const Symbols& symbols) {
  std::multiset<std::string_view> defined;
  for (const Symbol& symbol : symbols) {
    const std::string_view name = symbol.name;
    const std::size_t mark = name.rfind('$');
    const bool renamed =
        mark != std::string_view::npos && parse_number<unsigned>(name.substr(mark + 1));
    if (symbol.defined) defined.insert(renamed ? name.substr(0, mark) : name);
  }
  std::set<std::string> ambiguous;
  for (const auto& [expression, symbol] : names) {
    if (defined.count(symbol) > 1) ambiguous.insert(symbol);
  }
  return {ambiguous.begin(), ambiguous.end()};
}

Result<void> check_kept(const LinkPlan& plan, const Symbols& symbols) {
  const Names kernels = kernels_of(symbols);
  for (const std::string& pattern : plan.kernels_used) {
    if (std::ranges::none_of(kernels, [&](auto& name) { return matches_pattern(name, pattern); })) {
      return Error{
          ErrorCode::link_error,
          fmt::format("-kernels-used={} matches no kernel of the inputs", printable(pattern))};
    }
  }
  const auto check = [](const std::optional<Names>& kept, const Names& present,
                        std::string_view what) -> Result<void> {
    for (const std::string& name : kept.value_or(Names{})) {
      if (std::ranges::binary_search(present, name)) continue;
      return Error{ErrorCode::link_error,
                   fmt::format("the inputs have no {} {} to keep; give its symbol, or a name "
                               "expression that it was compiled with",
                               what, quote(name))};
    }
    return {};
  };
  KILN_TRY(check(plan.keep.kernels, kernels, "kernel"));
  return check(plan.keep.globals, globals_of(symbols), "global");
}

Names missing_symbols(const LinkAttempt& attempt) {
  if (attempt.failed()) return undefined_in_log(attempt.log);
  return unresolved_of(read_symbols(attempt.code).value_or(Symbols{}));
}

/// The device runtime adds 200 KB and 32 kernels to any output, so it is linked in only after a
/// first attempt lacks one of its symbols.
LinkAttempt link_with_runtime(const NvJitLinkApi& api, const LinkPlan& plan, const LinkStep& step,
                              LinkUnits& units, std::string_view device_runtime) {
  LinkAttempt attempt = run_nvjitlink(api, step.options, units.all());
  if (plan.partial || std::ranges::none_of(missing_symbols(attempt), is_in_device_runtime)) {
    return attempt;
  }
  if (!units.add("libcudadevrt.a", Kind::library, device_runtime)) {
    attempt.log +=
        "note: the toolkit has no usable libcudadevrt.a, which holds the device runtime\n";
    return attempt;
  }
  return run_nvjitlink(api, step.options, units.all());
}

std::string pack(std::span<const LinkUnit> units, const Record& record) {
  LtoPack packed{record.arch, record.toolkit, record.kernels, record.unresolved};
  for (const LinkUnit& unit : units) packed.modules.emplace_back(unit.bytes);
  return write_lto_pack(packed);
}

LoweredNames names_present(LoweredNames names, const Symbols& symbols) {
  std::set<std::string_view> present;
  for (const Symbol& symbol : symbols) present.insert(symbol.name);
  std::erase_if(names, [&](const auto& name) { return !present.contains(name.second); });
  return names;
}

}  // namespace

Result<StepOutput> run_step(const NvJitLinkApi& api, const LinkPlan& plan, const LinkStep& step,
                            LinkUnits& units, std::string_view device_runtime) {
  const UnitInspector inspector{api, step, units};
  KILN_TRY(check_units(step, inspector));
  if (const Names both = defined_on_both_sides(inspector); !both.empty()) {
    return duplicate_symbols(both, inspector);
  }

  LinkAttempt attempt = link_with_runtime(api, plan, step, units, device_runtime);
  if (attempt.failed()) return diagnose(attempt, inspector, api.version);
  auto record = inspect_binary(attempt.code);
  if (!record || (step.output == Kind::ltoir && !step.packs && !is_ltoir(attempt.ltoir))) {
    return Error{ErrorCode::link_error, "nvJitLink reported success, but gave no sound output",
                 attempt.log};
  }

  const Symbols symbols = read_symbols(attempt.code).value();
  if (const Names twice = ambiguous_names(plan.names, symbols); !twice.empty()) {
    return duplicate_symbols(twice, inspector);
  }
  KILN_TRY(check_kept(plan, symbols));
  if (!plan.partial && step.output == Kind::ptx && !record->unresolved.empty()) {
    return undefined_symbols(record->unresolved, inspector);
  }
  // Whatever a finished cubin leaves undefined, nvJitLink knows the driver to supply.
  if (!plan.partial) record->unresolved.clear();

  record->toolkit = to_string(api.version);
  record->names = step.output == Kind::ltoir ? plan.names : names_present(plan.names, symbols);
  if (step.output != Kind::ltoir) {
    return StepOutput{{std::move(*record), std::move(attempt.code)}, std::move(attempt.log)};
  }
  // LTO-IR shows no symbols, so its record keeps those of the cubin that the same run made.
  std::string bytes = step.packs ? pack(units.all(), *record) : std::move(attempt.ltoir);
  record->kind = Kind::ltoir;
  record->blob = digest_of(bytes);
  return StepOutput{{std::move(*record), std::move(bytes)}, std::move(attempt.log)};
}

}  // namespace kiln
