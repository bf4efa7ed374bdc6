#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// One zstd frame that states its size and ends in a checksum.
std::string compress(std::string_view bytes);

/// The size that a frame states in its first bytes. Huge if the header is damaged.
std::size_t stated_size(std::string_view frame);

/// Safe on any bytes. Empty if they are damaged, or would grow past `limit`.
std::optional<std::string> decompress(std::string_view frame, std::size_t limit);

}  // namespace kiln
