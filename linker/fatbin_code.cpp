#include "linker/fatbin_code.hpp"

#include <lz4.h>
#include <zstd.h>

#include "core/base/limits.hpp"
#include "linker/policy/compatibility.hpp"

namespace kiln {
namespace {

std::optional<std::string> decompress(const CompressedCode& code) {
  if (code.plain_size > limits::blob_bytes) return std::nullopt;
  std::string plain(code.plain_size, '\0');
  const std::string_view packed = code.bytes;
  const std::size_t size =
      code.codec == CompressedCode::Codec::zstd
          ? ::ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size())
          : ::LZ4_decompress_safe(packed.data(), plain.data(), static_cast<int>(packed.size()),
                                  static_cast<int>(plain.size()));
  if (size > plain.size()) return std::nullopt;  // Both libraries' errors are such sizes.
  plain.resize(size);
  return plain;
}

auto rank(const FatbinEntry& entry) {
  return std::pair{entry.form.kind == Kind::cubin, entry.form.architecture};
}

}  // namespace

std::optional<std::string> code_for(const Fatbin& fatbin, Architecture target) {
  const FatbinEntry* best = nullptr;
  for (const FatbinEntry& entry : fatbin.entries) {
    if (entry.form.kind == Kind::ltoir || !fits(entry.form, target)) continue;
    if (!best || rank(entry) > rank(*best)) best = &entry;
  }
  if (!best) return std::nullopt;
  return best->compressed ? decompress(*best->compressed) : std::string{best->bytes};
}

}  // namespace kiln
