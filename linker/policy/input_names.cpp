#include "linker/policy/input_names.hpp"

#include "core/base/text.hpp"

namespace kiln {

constexpr std::string_view opening = "<input ";

std::string input_name(std::size_t index) {
  return fmt::format("{}{}>", opening, index + 1);
}

std::string with_labels(std::string_view text, std::span<const std::string> labels) {
  constexpr std::size_t longest_number = 8;
  std::string result;
  for (auto at = text.find(opening); at != std::string_view::npos; at = text.find(opening)) {
    result += text.substr(0, at);
    text.remove_prefix(at + opening.size());
    const std::size_t digits = text.substr(0, longest_number).find('>');
    const std::size_t place = parse_number<std::size_t>(text.substr(0, digits)).value_or(0);
    if (digits == std::string_view::npos || place == 0 || place > labels.size()) {
      result += opening;
    } else {
      result += labels[place - 1];
      text.remove_prefix(digits + 1);
    }
  }
  return result.append(text);
}

Error with_labels(Error error, std::span<const std::string> labels) {
  error.message = with_labels(error.message, labels);
  error.log = with_labels(error.log, labels);
  return error;
}

}  // namespace kiln
