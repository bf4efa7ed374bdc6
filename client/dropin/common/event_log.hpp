#pragma once

// The event log, which `kiln run --stats` and `kiln_jit.stats()` sum up. Each process of the
// program appends lines to it.

#include <cstdint>
#include <string>
#include <string_view>

namespace kiln::dropin {

constexpr const char* event_log_variable = "KILN_RUN_TALLY";

/// A line's first character. The comments say what follows it.
enum class RunEvent : char {
  hit = 'h',  ///< The milliseconds saved.
  compiled = 'c',
  error = 'e',
  fallback = 'f',    ///< The reason.
  local_step = 's',  ///< Which tool of nvcc's, and why it ran in the caller's process.
  not_whole = 'w',   ///< Why an nvcc command that was recorded was not stored.
  loaded = 'l',      ///< Which of NVIDIA's libraries.
  unreached = 'u',   ///< Why Kiln could not attach to one.
};

/// Does nothing if `path` is empty or names no file.
void log_event(const std::string& path, RunEvent event, std::string_view detail = {});
/// Such as "71 hits, 2 compiles, 0 fallbacks, 13.4 s saved".
std::string summarise_events(std::string_view content);
/// Why the service did nothing for the program. Empty if it did something.
std::string why_nothing_was_served(std::string_view content);
/// The first few reasons that came with the event. Empty if it did not occur.
std::string reasons_for(RunEvent event, std::string_view content);

}  // namespace kiln::dropin
