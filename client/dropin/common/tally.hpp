#pragma once

// The counts of `kiln run --stats`. Each process of the program appends to one file.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln::dropin {

constexpr const char* tally_variable = "KILN_RUN_TALLY";

/// How a compile or a link ended.
enum class Ending : char { hit = 'h', compiled = 'c', error = 'e', fallback = 'f' };

/// Does nothing if `path` is empty or names no file.
void add_to_tally(const std::string& path, Ending ending, std::chrono::milliseconds saved = {});
/// Such as "71 hits, 2 compiles, 0 fallbacks, 13.4 s saved".
std::string summarise_tally(std::string_view content);

}  // namespace kiln::dropin
