#include "linker/survey.hpp"

#include "core/binary/elf.hpp"
#include "core/binary/ptx.hpp"
#include "linker/fatbin_code.hpp"
#include "linker/policy/compatibility.hpp"
#include "linker/policy/mitigation.hpp"

namespace kiln {
namespace {

bool is_finished_cubin(std::string_view bytes) {
  const auto cubin = read_cubin(bytes);
  return cubin && !cubin->relocatable;
}

}  // namespace

std::optional<Symbols> read_symbols(std::string_view code) {
  if (auto cubin = read_cubin(code)) return std::move(cubin->symbols);
  if (auto module = read_ptx(code)) return std::move(module->symbols);
  return std::nullopt;
}

bool Survey::is_optimised(const Piece& piece) const {
  return step_->lto && offers(piece.forms, Kind::ltoir, step_->target);
}

std::optional<Symbols> Survey::symbols(const Piece& piece) const {
  if (is_optimised(piece)) return symbols_of_optimised({&piece, 1});
  if (piece.kind != Kind::fatbin) return read_symbols(piece.bytes);
  return read_symbols(native_code(piece));
}

std::optional<Symbols> Survey::symbols_of_optimised(std::span<const Piece> pieces) const {
  // -O0 would say the same as -opt=0, but fails before 12.3.
  const auto options = without_cache({"-arch=" + to_string(step_->target), "-lto", "-ptx",
                                      "-Xnvvm=-opt=0", std::string{keep_functions_option}},
                                     api_->version);
  return read_symbols(run_nvjitlink(*api_, options, pieces).code);
}

bool Survey::is_finished(const Piece& piece) const {
  if (piece.kind == Kind::cubin) return is_finished_cubin(piece.bytes);
  return piece.maybe_finished && !is_optimised(piece) && is_finished_cubin(native_code(piece));
}

std::string Survey::native_code(const Piece& fatbin) const {
  return code_for(read_fatbin(fatbin.bytes).value(), step_->target).value_or("");
}

}  // namespace kiln
