#include "client/dropin/common/tally.hpp"

#include <fcntl.h>

#include <map>
#include <set>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::dropin {
namespace {

using Details = std::vector<std::string_view>;

std::map<Event, Details> events_in(std::string_view content) {
  std::map<Event, Details> events;
  for (const std::string_view line : split(content, '\n')) {
    events[static_cast<Event>(line.front())].push_back(line.substr(1));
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

void log_event(const std::string& path, Event event, std::string_view detail) {
  if (path.empty()) return;
  // Opened each time, since a program may close any descriptor that it does not know.
  const Descriptor file{::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW)};
  if (!file) return;
  write_all(file.get(), fmt::format("{}{}\n", static_cast<char>(event), printable(detail)));
}

std::string summarise_tally(std::string_view content) {
  auto events = events_in(content);
  std::int64_t saved = 0;
  for (const std::string_view milliseconds : events[Event::hit]) {
    saved += parse_number<std::int32_t>(milliseconds).value_or(0);
  }
  const auto counted = [&](Event event, std::string_view noun) {
    return fmt::format("{} {}{}", events[event].size(), noun,
                       events[event].size() == 1 ? ", " : "s, ");
  };
  const std::int64_t tenths = std::max<std::int64_t>(saved + 50, 0) / 100;
  return fmt::format("{}{}{}{}{}.{} s saved", counted(Event::hit, "hit"),
                     counted(Event::compiled, "compile"),
                     events[Event::error].empty() ? "" : counted(Event::error, "compile error"),
                     counted(Event::fallback, "fallback"), tenths / 10, tenths % 10);
}

std::string explain_tally(std::string_view content) {
  const auto events = events_in(content);
  for (const Event served : {Event::hit, Event::compiled, Event::error}) {
    if (events.contains(served)) return {};
  }
  if (events.contains(Event::fallback)) {
    return "every call fell back: " + some_of(events.at(Event::fallback), " | ");
  }
  if (events.contains(Event::unreached)) return some_of(events.at(Event::unreached), " | ");
  if (events.contains(Event::loaded)) {
    return fmt::format(
        "the program loaded {}, but finished no compile or link; a cache of its own may have "
        "answered first",
        some_of(events.at(Event::loaded), " and "));
  }
  return "no process was seen to load NVRTC or nvJitLink; the program may not use them, have them "
         "linked in statically, or start its workers without LD_PRELOAD and KILN_RUN_TALLY";
}

}  // namespace kiln::dropin
