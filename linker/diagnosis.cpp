#include "linker/diagnosis.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/binary/ltoir.hpp"

namespace kiln {
namespace {

using Names = std::vector<std::string>;

/// The names that the log quotes right after any of the phrases.
Names quoted_after(std::string_view log, std::initializer_list<std::string_view> phrases) {
  std::set<std::string> names;
  for (const std::string_view line : split(log, '\n')) {
    for (const std::string_view phrase : phrases) {
      const std::size_t at = line.find(fmt::format("{} '", phrase));
      if (at == std::string_view::npos) continue;
      const std::string_view rest = line.substr(at + phrase.size() + 2);
      names.emplace(rest.substr(0, rest.find('\'')));
    }
  }
  return {names.begin(), names.end()};
}

/// Which inputs define each symbol, and which need it.
struct SymbolUses {
  explicit SymbolUses(const UnitInspector& inspector) {
    for (const LinkUnit& unit : inspector.units()) {
      const Symbols symbols = inspector.symbols(unit).value_or(Symbols{});
      for (const Symbol& symbol : symbols) {
        if (symbol.defined) definers[symbol.name].push_back(unit.name);
      }
      for (const std::string& symbol : unresolved_of(symbols)) users[symbol].push_back(unit.name);
    }
  }

  std::map<std::string, Names> definers;
  std::map<std::string, Names> users;
};

/// Such as: undefined symbol "f(int)", used by a.cubin and b.cubin; undefined symbol ...
Error symbol_error(std::string_view fault, const Names& symbols, std::string_view relation,
                   const std::map<std::string, Names>& inputs) {
  constexpr std::size_t most = 10;
  Names clauses;
  for (const std::string& symbol : symbols) {
    if (clauses.size() == most) {
      clauses.push_back(fmt::format("and {} more", symbols.size() - most));
      break;
    }
    clauses.push_back(fmt::format("{} {}", fault, quote(demangle(symbol))));
    if (const auto found = inputs.find(symbol); found != inputs.end()) {
      const std::span shown{found->second.data(), std::min(found->second.size(), most)};
      clauses.back() += fmt::format(", {} {}", relation, join(shown, " and "));
    }
  }
  return {ErrorCode::link_error, join(clauses, "; ")};
}

std::string_view first_line(std::string_view log) {
  return log.substr(0, log.find('\n'));
}

Error refused_input(const LinkAttempt& attempt, Version nvjitlink) {
  const LinkUnit& unit = *attempt.refused;
  const std::string linker = "nvJitLink " + to_string(nvjitlink);
  if (attempt.log.find("may need newer version") != std::string::npos) {
    const auto header = read_ltoir_header(unit.bytes);
    const std::string cause = header && header->release > nvjitlink
                                  ? "was made by CUDA " + to_string(header->release) + " or later"
                                  : "is damaged, or was made by a newer CUDA";
    return {ErrorCode::link_error,
            fmt::format("{} {}, and {} cannot read it", unit.name, cause, linker)};
  }
  return {ErrorCode::link_error, fmt::format("{} could not take {} (error {})", linker, unit.name,
                                             static_cast<unsigned>(attempt.status))};
}

Error find_cause(const LinkAttempt& attempt, const UnitInspector& inspector, Version nvjitlink) {
  const std::string linker = "nvJitLink " + to_string(nvjitlink);
  if (const Names twice =
          quoted_after(attempt.log, {"Multiple definition of", "Linking globals named"});
      !twice.empty()) {
    return duplicate_symbols(twice, inspector);
  }
  if (Names missing = undefined_in_log(attempt.log); !missing.empty()) {
    return undefined_symbols(std::move(missing), inspector);
  }
  if (const Names odd =
          quoted_after(attempt.log, {"Prototype doesn't match for", "Size doesn't match for"});
      !odd.empty()) {
    return symbol_error("the inputs disagree on the type of", odd, "defined in",
                        SymbolUses{inspector}.definers);
  }
  if (attempt.refused) return refused_input(attempt, nvjitlink);

  switch (attempt.status) {
    case NVJITLINK_ERROR_UNRECOGNIZED_OPTION:
    case NVJITLINK_ERROR_INCOMPATIBLE_OPTIONS:
      return {ErrorCode::bad_option,
              fmt::format("{} refused an option: {}", linker, printable(first_line(attempt.log)))};
    case NVJITLINK_ERROR_UNRECOGNIZED_ARCH:
    case NVJITLINK_ERROR_UNSUPPORTED_ARCH:
      return {ErrorCode::bad_architecture,
              fmt::format("{} refused the target: {}", linker, printable(first_line(attempt.log)))};
    default:
      break;
  }
  // LTO-IR is read only at the end, and then the log need not say which was unreadable.
  for (const LinkUnit& unit : inspector.units()) {
    if (inspector.is_lto(unit) && !inspector.symbols(unit)) {
      return {ErrorCode::bad_input, unit.name + ": the LTO-IR is damaged or cut short"};
    }
  }
  if (attempt.status == NVJITLINK_SUCCESS) {
    return {ErrorCode::link_error, linker + " reported an error"};
  }
  return {ErrorCode::link_error,
          fmt::format("{} failed with error {}", linker, static_cast<unsigned>(attempt.status))};
}

}  // namespace

Names undefined_in_log(std::string_view log) {
  return quoted_after(
      log, {"Undefined reference to", "Unresolved extern function", "Unresolved extern variable"});
}

bool is_in_device_runtime(std::string_view symbol) {
  return symbol.starts_with("cuda") || symbol.starts_with("__cuda");
}

Error undefined_symbols(Names symbols, const UnitInspector& inspector) {
  const SymbolUses uses{inspector};
  const std::set<std::string> reported{symbols.begin(), symbols.end()};
  for (const auto& [symbol, users] : uses.users) {
    const bool missing = !uses.definers.contains(symbol) && !is_in_device_runtime(symbol);
    if (missing && !reported.contains(symbol)) symbols.push_back(symbol);
  }
  return symbol_error("undefined symbol", symbols, "used by", uses.users);
}

Error duplicate_symbols(const Names& symbols, const UnitInspector& inspector) {
  return symbol_error("duplicate symbol", symbols, "defined in", SymbolUses{inspector}.definers);
}

Error diagnose(const LinkAttempt& attempt, const UnitInspector& inspector, Version nvjitlink) {
  Error error = find_cause(attempt, inspector, nvjitlink);
  error.log = attempt.log;
  error.library_status = attempt.status;
  return error;
}

}  // namespace kiln
