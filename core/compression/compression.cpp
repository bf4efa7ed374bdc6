#include "core/compression/compression.hpp"

#include <zstd.h>

#include <memory>
#include <new>

namespace kiln {
namespace {

constexpr int level = 1;  // A caller waits for this, and higher levels save little on a cubin.

struct FreeContext {
  void operator()(ZSTD_CCtx* context) const noexcept { ZSTD_freeCCtx(context); }
  void operator()(ZSTD_DCtx* context) const noexcept { ZSTD_freeDCtx(context); }
};

}  // namespace

std::string compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, FreeContext> context{ZSTD_createCCtx()};
  if (!context) throw std::bad_alloc{};
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);

  // Left uninitialised, so that only the part that is written takes memory.
  const std::size_t room = ZSTD_compressBound(bytes.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(room);  // NOLINT(*-c-arrays)
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.get(), room, bytes.data(), bytes.size());
  if (ZSTD_isError(size)) throw std::bad_alloc{};  // With that much room, nothing else can fail.
  return {frame.get(), size};
}

std::size_t stated_size(std::string_view frame) {
  // The codes for a bad header and for an unstated size are the two largest numbers.
  return ZSTD_getFrameContentSize(frame.data(), frame.size());
}

std::optional<std::string> decompress(std::string_view frame, std::size_t limit) {
  const std::size_t size = stated_size(frame);
  if (size > limit) return std::nullopt;

  thread_local const std::unique_ptr<ZSTD_DCtx, FreeContext> context{ZSTD_createDCtx()};
  if (!context) throw std::bad_alloc{};
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size()) != size) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace kiln
