#include "linker/unit_inspector.hpp"

#include <lz4.h>
#include <zstd.h>

#include "core/base/limits.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/ptx.hpp"
#include "linker/policy/compatibility.hpp"
#include "linker/policy/mitigation.hpp"

namespace kiln {
namespace {

std::string decompress(const CompressedCode& code) {
  if (code.plain_size > limits::blob_bytes) return {};
  std::string plain(code.plain_size, '\0');
  const std::string_view packed = code.bytes;
  const std::size_t size =
      code.codec == CompressedCode::Codec::zstd
          ? ::ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size())
          : ::LZ4_decompress_safe(packed.data(), plain.data(), static_cast<int>(packed.size()),
                                  static_cast<int>(plain.size()));
  if (size > plain.size()) return {};  // Both libraries report errors as huge sizes.
  plain.resize(size);
  return plain;
}

auto rank(const FatbinEntry& entry) {
  return std::pair{entry.form.kind == Kind::cubin, entry.form.architecture};
}

/// The cubin, or else the PTX, that a link for `target` takes from a fatbin, decompressed. Empty if
/// there is none, or if it cannot be read.
std::string native_code(const LinkUnit& unit, Architecture target) {
  const Fatbin fatbin = read_fatbin(unit.bytes).value();
  const FatbinEntry* best = nullptr;
  for (const FatbinEntry& entry : fatbin.entries) {
    if (entry.form.kind == Kind::ltoir || !fits(entry.form, target)) continue;
    if (!best || rank(entry) > rank(*best)) best = &entry;
  }
  if (!best) return {};
  return best->compressed ? decompress(*best->compressed) : std::string{best->bytes};
}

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

bool UnitInspector::is_lto(const LinkUnit& unit) const {
  return step_->lto && offers(unit.forms, Kind::ltoir, step_->target);
}

std::optional<Symbols> UnitInspector::symbols(const LinkUnit& unit) const {
  if (is_lto(unit)) return lto_symbols({&unit, 1});
  if (unit.kind != Kind::fatbin) return read_symbols(unit.bytes);
  return read_symbols(native_code(unit, step_->target));
}

std::optional<Symbols> UnitInspector::lto_symbols(std::span<const LinkUnit> units) const {
  // -O0 would say the same as -opt=0, but fails before 12.3.
  const auto options = without_cache({"-arch=" + to_string(step_->target), "-lto", "-ptx",
                                      "-Xnvvm=-opt=0", std::string{keep_functions_option}},
                                     api_->version);
  return read_symbols(run_nvjitlink(*api_, options, units).code);
}

bool UnitInspector::is_finished(const LinkUnit& unit) const {
  if (unit.kind == Kind::cubin) return is_finished_cubin(unit.bytes);
  return unit.maybe_finished && !is_lto(unit) &&
         is_finished_cubin(native_code(unit, step_->target));
}

}  // namespace kiln
