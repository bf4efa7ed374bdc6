#include "client/dropin/common/event_log.hpp"

#include <fcntl.h>

#include <map>
#include <set>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::dropin {
namespace {

using Details = std::vector<std::string_view>;

std::map<RunEvent, Details> events_in(std::string_view content) {
  std::map<RunEvent, Details> events;
  for (const std::string_view line : split(content, '\n')) {
    events[static_cast<RunEvent>(line.front())].push_back(line.substr(1));
  }
  return events;
}

/// The first few distinct details.
std::string some_of(const Details& details, std::string_view separator) {
  constexpr std::size_t most = 3;
  std::set<std::string_view> seen;
  std::vector<std::string> shown;
  for (const std::string_view detail : details) {
    if (seen.insert(detail).second && shown.size() < most) shown.emplace_back(detail);
  }
  if (seen.size() > most) shown.push_back(fmt::format("{} more", seen.size() - most));
  return join(shown, separator);
}

}  // namespace

void log_event(const std::string& path, RunEvent event, std::string_view detail) {
  if (path.empty()) return;
  // Opened each time, since a program may close any descriptor that it does not know.
  const Descriptor file{::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW)};
  if (!file) return;
  write_all(file.get(), fmt::format("{}{}\n", static_cast<char>(event), printable(detail)));
}

std::string summarise_events(std::string_view content) {
  auto events = events_in(content);
  std::int64_t saved = 0;
  for (const std::string_view milliseconds : events[RunEvent::hit]) {
    saved += parse_number<std::int32_t>(milliseconds).value_or(0);
  }
  std::ranges::copy(events[RunEvent::local_step], std::back_inserter(events[RunEvent::fallback]));
  const auto counted = [&](RunEvent event, std::string_view noun) {
    return fmt::format("{} {}{}", events[event].size(), noun,
                       events[event].size() == 1 ? ", " : "s, ");
  };
  const std::int64_t tenths = std::max<std::int64_t>(saved + 50, 0) / 100;
  return fmt::format(
      "{}{}{}{}{}.{} s saved", counted(RunEvent::hit, "hit"),
      counted(RunEvent::compiled, "compile"),
      events[RunEvent::error].empty() ? "" : counted(RunEvent::error, "compile error"),
      counted(RunEvent::fallback, "fallback"), tenths / 10, tenths % 10);
}

std::string why_nothing_was_served(std::string_view content) {
  const auto events = events_in(content);
  for (const RunEvent served : {RunEvent::hit, RunEvent::compiled, RunEvent::error}) {
    if (events.contains(served)) return {};
  }
  if (events.contains(RunEvent::fallback)) {
    return "every call fell back: " + some_of(events.at(RunEvent::fallback), " | ");
  }
  if (events.contains(RunEvent::local_step)) return "every step of nvcc ran locally";
  if (events.contains(RunEvent::unreached)) return some_of(events.at(RunEvent::unreached), " | ");
  if (events.contains(RunEvent::loaded)) {
    return fmt::format(
        "the program loaded {}, but finished no compile or link; a cache of its own may have "
        "answered first",
        some_of(events.at(RunEvent::loaded), " and "));
  }
  return "no process was seen to load NVRTC or nvJitLink, or to compile with nvcc; the program may "
         "not use them, have them linked in statically, or start its workers without LD_PRELOAD "
         "and KILN_RUN_TALLY";
}

std::string reasons_for(RunEvent event, std::string_view content) {
  return some_of(events_in(content)[event], " | ");
}

}  // namespace kiln::dropin
