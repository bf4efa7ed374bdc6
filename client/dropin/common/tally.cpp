#include "client/dropin/common/tally.hpp"

#include <fcntl.h>

#include <map>

#include "core/files.hpp"
#include "core/text.hpp"

namespace kiln::dropin {

void add_to_tally(const std::string& path, Ending ending, std::chrono::milliseconds saved) {
  if (path.empty()) return;
  // Opened each time, since a program may close any descriptor that it does not know.
  const Descriptor file{::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW)};
  if (file) write_all(file.get(), concat(static_cast<char>(ending), saved.count(), '\n'));
}

std::string summarise_tally(std::string_view content) {
  std::map<Ending, std::uint64_t> counts;
  std::int64_t saved = 0;
  for (const std::string_view line : split(content, '\n')) {
    ++counts[static_cast<Ending>(line.front())];
    saved += parse_number<std::int32_t>(line.substr(1)).value_or(0);
  }
  const auto counted = [&](Ending ending, std::string_view noun) {
    return concat(counts[ending], ' ', noun, counts[ending] == 1 ? ", " : "s, ");
  };
  const std::int64_t tenths = std::max<std::int64_t>(saved + 50, 0) / 100;
  return concat(counted(Ending::hit, "hit"), counted(Ending::compiled, "compile"),
                counts[Ending::error] > 0 ? counted(Ending::error, "compile error") : "",
                counted(Ending::fallback, "fallback"), tenths / 10, '.', tenths % 10, " s saved");
}

}  // namespace kiln::dropin
