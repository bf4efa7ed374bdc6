#include "tests/support/process_tree.hpp"

#include <unistd.h>

#include <filesystem>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::test {

std::optional<ProcessState> state_of(pid_t process) {
  const auto line = read_file(fmt::format("/proc/{}/stat", process));
  if (!line || line->empty()) return std::nullopt;
  const auto fields = split(std::string_view{*line}.substr(line->rfind(')') + 1), ' ');
  // By their numbers in proc(5), where the name is the second.
  const auto field = [&](std::size_t number) {
    return parse_number<std::uint64_t>(fields.at(number - 3)).value_or(0);
  };
  if (fields.at(0) == "Z" || fields.at(0) == "X") return std::nullopt;
  return ProcessState{.parent = static_cast<pid_t>(field(4)),
                      .cpu_ticks = field(14) + field(15),
                      .start_ticks = field(22),
                      .resident_bytes = field(24) * ::sysconf(_SC_PAGESIZE)};
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    const pid_t other = parse_number<pid_t>(entry.path().filename().native()).value_or(0);
    if (const auto state = state_of(other); state && state->parent == process)
      children.push_back(other);
  }
  return children;
}

std::vector<pid_t> descendants_of(pid_t process) {
  std::vector<pid_t> found = children_of(process);
  for (std::size_t next = 0; next < found.size(); ++next) {
    std::ranges::copy(children_of(found[next]), std::back_inserter(found));
  }
  return found;
}

std::size_t open_descriptors(pid_t process) {
  return std::ranges::distance(
      std::filesystem::directory_iterator{fmt::format("/proc/{}/fd", process)});
}

}  // namespace kiln::test
