#include "service/daemon/units.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "core/base/text.hpp"

namespace kiln {
namespace {

using Units = std::map<std::string, double>;

/// Empty unless the text is a number and one of the units, and comes to between 1 and `most`.
std::optional<std::uint64_t> parse_quantity(std::string_view text, const Units& units,
                                            double most) {
  text = trim(text);
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const auto unit = units.find(lower_case(trim({end, text.end()})));
  if (error != std::errc{} || unit == units.end()) return std::nullopt;
  const double quantity = std::round(number * unit->second);
  if (std::isnan(quantity) || quantity < 1 || quantity > most) return std::nullopt;
  return static_cast<std::uint64_t>(quantity);
}

}  // namespace

Result<std::uint64_t> parse_size(std::string_view text) {
  Units units{{"", 1}, {"b", 1}};
  double factor = 1;
  for (const char prefix : {'k', 'm', 'g', 't'}) {
    factor *= 1024;
    for (const std::string ending : {"", "b", "i", "ib"}) units[prefix + ending] = factor;
  }
  if (const auto bytes = parse_quantity(text, units, 0x1p60)) return *bytes;
  return Error{ErrorCode::bad_request, quote(text) + " is not a size such as 512M or 10G"};
}

Result<std::chrono::milliseconds> parse_duration(std::string_view text) {
  constexpr double day = 86'400'000;
  const Units units{{"ms", 1},    {"", 1e3},    {"s", 1e3}, {"m", 6e4},
                    {"min", 6e4}, {"h", 3.6e6}, {"d", day}};
  if (const auto count = parse_quantity(text, units, 3650 * day)) {
    return std::chrono::milliseconds(*count);
  }
  return Error{ErrorCode::bad_request, quote(text) + " is not a time such as 500ms, 300s or 5m"};
}

}  // namespace kiln
