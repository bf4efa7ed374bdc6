#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace kiln {

/// A setting, which is `--NAME` on the command line, `KILND_NAME` in the environment, and `NAME`
/// in the file of `--config`. The first of the three that has it decides.
///
/// CLI11 only reads the command line. Given the other two, it would rank the file above the
/// environment, and would not say where a bad value came from.
struct Flag {
  enum class Count : std::uint8_t { one, many };

  std::string name;
  std::string value_name;  ///< Empty for a switch, whose value is "true" or "false".
  std::string help;
  std::function<void(const std::string&)> set;  ///< Throws `Failure` for a bad value.
  Count count = Count::one;
};

/// Throws `Failure` for a bad setting.
[[noreturn]] void reject(std::string message);

/// Calls `set` for each value, in the order of `flags`, and gives the path of `--config`. No value
/// if it has answered `--help` or `--version`. Throws `Failure`, which names a bad value's origin.
std::optional<std::string> read_flags(const std::vector<Flag>& flags,
                                      std::span<const char* const> arguments);

}  // namespace kiln
