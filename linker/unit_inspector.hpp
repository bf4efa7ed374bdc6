#pragma once

#include <optional>
#include <span>

#include "core/binary/symbols.hpp"
#include "linker/nvjitlink.hpp"
#include "linker/policy/link_policy.hpp"

namespace kiln {

/// Tells what the units of one link step define and need, for checks and error messages. For LTO-IR
/// that takes an extra link, since only nvJitLink can read it.
class UnitInspector {
 public:
  /// All three must outlive this.
  UnitInspector(const NvJitLinkApi& api, const LinkStep& step, const LinkUnits& units)
      : api_{&api}, step_{&step}, units_{&units} {}

  const std::vector<LinkUnit>& units() const { return units_->all(); }
  /// Whether the step takes the unit as LTO-IR.
  bool is_lto(const LinkUnit& unit) const;
  /// Empty if the unit cannot be read.
  std::optional<Symbols> symbols(const LinkUnit& unit) const;
  std::optional<Symbols> lto_symbols(std::span<const LinkUnit> units) const;
  /// Whether the unit is a finished (not relocatable) program, which nvJitLink silently leaves out.
  bool is_finished(const LinkUnit& unit) const;

 private:
  const NvJitLinkApi* api_;
  const LinkStep* step_;
  const LinkUnits* units_;
};

/// The symbols of a cubin or of PTX.
std::optional<Symbols> read_symbols(std::string_view code);

}  // namespace kiln
