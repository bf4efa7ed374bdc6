#include "core/protocol/outcome.hpp"

#include "core/base/text.hpp"

namespace kiln {
namespace {

std::vector<std::string_view> untimed_lines(const Outcome& outcome) {
  auto lines = split(outcome.error ? outcome.error->log : outcome.log, '\n');
  // As in "ptxas info    : Compile time = 1.234 ms".
  std::erase_if(lines, [](std::string_view line) { return line.ends_with(" ms"); });
  return lines;
}

}  // namespace

bool differ(const Outcome& one, const Outcome& other) {
  return one.handles != other.handles || one.reads != other.reads ||
         untimed_lines(one) != untimed_lines(other);
}

}  // namespace kiln
