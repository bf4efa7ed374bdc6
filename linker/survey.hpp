#pragma once

#include <optional>
#include <span>

#include "core/binary/symbols.hpp"
#include "linker/nvjitlink.hpp"
#include "linker/policy/link_policy.hpp"

namespace kiln {

/// Finds out what a step's inputs define and need. For LTO-IR that takes a link of its own, since
/// only nvJitLink can read it.
class Survey {
 public:
  /// Both must outlive this.
  Survey(const NvJitLinkApi& api, const LinkStep& step) : api_{&api}, step_{&step} {}

  /// Whether the step takes the piece as LTO-IR.
  bool is_optimised(const Piece& piece) const;
  /// Empty if there is no telling.
  std::optional<Symbols> symbols(const Piece& piece) const;
  std::optional<Symbols> symbols_of_optimised(std::span<const Piece> pieces) const;
  /// Whether the piece is a finished program, which nvJitLink passes over without a word.
  bool is_finished(const Piece& piece) const;

 private:
  std::string native_code(const Piece& fatbin) const;

  const NvJitLinkApi* api_;
  const LinkStep* step_;
};

/// The symbols of a cubin or of PTX.
std::optional<Symbols> read_symbols(std::string_view code);

}  // namespace kiln
