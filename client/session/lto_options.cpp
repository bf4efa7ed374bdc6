#include "client/session/lto_options.hpp"

#include <array>
#include <limits>
#include <set>

#include "core/base/text.hpp"

namespace kiln {
namespace {

using Words = std::vector<std::string>;

Words values_of(const CompileOptions& unit, std::string_view name) {
  const std::string start = fmt::format("{}=", name);
  Words values;
  for (const std::string& flag : unit.flags) {
    if (flag.starts_with(start)) values.push_back(flag.substr(start.size()));
  }
  return values;
}

struct MathOption {
  std::string_view name;
  std::string_view by_default;
  std::string_view fast;     ///< What `--use_fast_math` implies, unless the option is given too.
  std::string_view precise;  ///< What the link gets if the units disagree.
  bool is_kept_by_unit;      ///< Each unit keeps its own value if the link has the default.
};

constexpr auto math_options = std::to_array<MathOption>({
    {"--ftz", "false", "true", "false", false},
    {"--prec-div", "true", "false", "true", true},
    {"--prec-sqrt", "true", "false", "true", true},
    {"--fmad", "true", "true", "false", false},
});

class Merger {
 public:
  explicit Merger(std::span<const CompileOptions> units) : units_{units} {}

  void add(const MathOption& option) {
    std::set<std::string> chosen;
    for (const CompileOptions& unit : units_) {
      const Words given = values_of(unit, option.name);
      const auto implied = unit.has("--use_fast_math") ? option.fast : option.by_default;
      chosen.emplace(given.empty() ? implied : given.back());
    }
    const std::string_view value = chosen.size() == 1 ? *chosen.begin() : option.precise;
    if (value != option.by_default) pass_on(option.name, value);
    if (chosen.size() > 1 && !option.is_kept_by_unit) warn(option.name, value);
  }

  /// Takes the lowest limit: a kernel might fail to launch with more registers.
  void add_register_limit() {
    constexpr std::string_view name = "--maxrregcount";
    constexpr unsigned none = std::numeric_limits<unsigned>::max();
    std::set<unsigned> limits;
    for (const CompileOptions& unit : units_) {
      const Words given = values_of(unit, name);
      const unsigned limit = given.empty() ? 0 : parse_number<unsigned>(given.back()).value_or(0);
      limits.insert(limit == 0 ? none : limit);
    }
    const std::string lowest = std::to_string(*limits.begin());
    if (*limits.begin() != none) pass_on(name, lowest);
    if (limits.size() > 1) warn(name, lowest);
  }

  void add_if_agreed(std::string_view name) {
    std::set<Words> given;
    for (const CompileOptions& unit : units_) given.insert(values_of(unit, name));
    if (given.size() > 1) {
      warn(name, "none");
      return;
    }
    for (const std::string& value : *given.begin()) pass_on(name, value);
  }

  void add_if_any(std::string_view name, std::string word) {
    const auto has_it = [&](const CompileOptions& unit) { return unit.has(name); };
    if (std::ranges::any_of(units_, has_it)) merged_.words.push_back(std::move(word));
  }

  LtoOptions take() { return std::move(merged_); }

 private:
  void pass_on(std::string_view name, std::string_view value) {
    merged_.words.push_back(fmt::format("{}={}", name, value));
  }

  void warn(std::string_view name, std::string_view value) {
    merged_.warnings += fmt::format(
        "warning: the inputs differ in {}, of which an LTO link has one for all; it takes {}\n",
        name, value);
  }

  std::span<const CompileOptions> units_;
  LtoOptions merged_;
};

}  // namespace

LtoOptions lto_options_for(std::span<const CompileOptions> units) {
  if (units.empty()) return {};
  Merger merger{units};
  for (const MathOption& option : math_options) merger.add(option);
  merger.add_register_limit();
  merger.add_if_agreed("--ptxas-options");
  merger.add_if_agreed("--jump-table-density");
  merger.add_if_any("--device-debug", "-g");
  merger.add_if_any("--generate-line-info", "-lineinfo");
  return merger.take();
}

}  // namespace kiln
