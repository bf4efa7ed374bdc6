#include "linker/link_step.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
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

Result<void> check_pieces(std::span<const Piece> pieces, const LinkStep& step,
                          const Survey& survey) {
  for (const Piece& piece : pieces) {
    if (auto usable = check_usable(piece.name, piece.forms, step); !usable) return usable;
    if (survey.is_finished(piece)) {
      return Error{ErrorCode::link_error,
                   fmt::format("{} is a finished program, which a link would leave out; compile it "
                               "with -rdc=true or -dlto, or link it with -r",
                               piece.name)};
    }
  }
  return {};
}

/// LTO inlines a function and drops it before the cubins join, so nvJitLink never sees that one
/// of those defines it too.
Names defined_on_both_sides(std::span<const Piece> pieces, const Survey& survey) {
  std::vector<Piece> optimised;
  std::ranges::copy_if(pieces, std::back_inserter(optimised),
                       [&](const Piece& piece) { return survey.is_optimised(piece); });
  if (optimised.empty()) return {};
  std::set<std::string> native;
  for (const Piece& piece : pieces) {
    if (survey.is_optimised(piece)) continue;
    for (const Symbol& symbol : survey.symbols(piece).value_or(Symbols{})) {
      if (is_exported_function(symbol)) native.insert(symbol.name);
    }
  }
  if (native.empty()) return {};
  Names both;
  for (const Symbol& symbol : survey.symbols_of_optimised(optimised).value_or(Symbols{})) {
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
  if (auto kept = check(plan.keep.kernels, kernels, "kernel"); !kept) return kept;
  return check(plan.keep.globals, globals_of(symbols), "global");
}

Names missing_symbols(const LinkAttempt& attempt) {
  if (attempt.failed()) return undefined_in_log(attempt.log);
  return unresolved_of(read_symbols(attempt.code).value_or(Symbols{}));
}

/// The runtime adds 200 KB and 32 kernels to any output, so it joins only once it is missed.
LinkAttempt link_with_runtime(const NvJitLinkApi& api, const LinkPlan& plan, const LinkStep& step,
                              Pieces& pieces, std::string_view device_runtime) {
  LinkAttempt attempt = run_nvjitlink(api, step.options, pieces.all());
  if (plan.partial || std::ranges::none_of(missing_symbols(attempt), is_in_device_runtime)) {
    return attempt;
  }
  if (!pieces.add("libcudadevrt.a", Kind::library, device_runtime)) {
    attempt.log +=
        "note: the toolkit has no usable libcudadevrt.a, which holds the device runtime\n";
    return attempt;
  }
  return run_nvjitlink(api, step.options, pieces.all());
}

std::string pack(std::span<const Piece> pieces, const Record& record) {
  LtoPack packed{record.arch, record.toolkit, record.kernels, record.unresolved};
  for (const Piece& piece : pieces) packed.modules.emplace_back(piece.bytes);
  return write_lto_pack(packed);
}

LoweredNames names_present(LoweredNames names, const Symbols& symbols) {
  std::set<std::string_view> present;
  for (const Symbol& symbol : symbols) present.insert(symbol.name);
  std::erase_if(names, [&](const auto& name) { return !present.contains(name.second); });
  return names;
}

}  // namespace

Result<Linked> run_step(const NvJitLinkApi& api, const LinkPlan& plan, const LinkStep& step,
                        Pieces& pieces, std::string_view device_runtime) {
  const Survey survey{api, step};
  if (const auto usable = check_pieces(pieces.all(), step, survey); !usable) return usable.error();
  if (const Names both = defined_on_both_sides(pieces.all(), survey); !both.empty()) {
    return duplicate_symbols(both, pieces.all(), survey);
  }

  LinkAttempt attempt = link_with_runtime(api, plan, step, pieces, device_runtime);
  if (attempt.failed()) return diagnose(attempt, pieces.all(), survey, api.version);
  auto record = describe(attempt.code);
  if (!record || (step.output == Kind::ltoir && !step.packs && !is_ltoir(attempt.ltoir))) {
    return Error{ErrorCode::link_error, "nvJitLink reported success, but gave no sound output",
                 attempt.log};
  }

  const Symbols symbols = read_symbols(attempt.code).value();
  if (const Names twice = ambiguous_names(plan.names, symbols); !twice.empty()) {
    return duplicate_symbols(twice, pieces.all(), survey);
  }
  if (const auto kept = check_kept(plan, symbols); !kept) return kept.error();
  if (!plan.partial && step.output == Kind::ptx && !record->unresolved.empty()) {
    return undefined_symbols(record->unresolved, pieces.all(), survey);
  }
  // Whatever a finished cubin leaves undefined, nvJitLink knows the driver to supply.
  if (!plan.partial) record->unresolved.clear();

  record->toolkit = to_string(api.version);
  record->names = step.output == Kind::ltoir ? plan.names : names_present(plan.names, symbols);
  if (step.output != Kind::ltoir) {
    return Linked{{std::move(*record), std::move(attempt.code)}, std::move(attempt.log)};
  }
  // LTO-IR shows no symbols, so its record keeps those of the cubin that the same run made.
  std::string bytes = step.packs ? pack(pieces.all(), *record) : std::move(attempt.ltoir);
  record->kind = Kind::ltoir;
  record->blob = digest_of(bytes);
  return Linked{{std::move(*record), std::move(bytes)}, std::move(attempt.log)};
}

}  // namespace kiln
