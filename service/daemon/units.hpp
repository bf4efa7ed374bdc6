#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "kiln/result.hpp"

namespace kiln {

/// Reads "4096", "512M", "1.5G", "10GiB" and "10 gb". The units are powers of 1024.
Result<std::uint64_t> parse_size(std::string_view text);
/// Reads "250ms", "1.5s", "5m", "2h" and "1d". A bare number is seconds.
Result<std::chrono::milliseconds> parse_duration(std::string_view text);

}  // namespace kiln
