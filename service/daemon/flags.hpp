#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace kiln {

/// A setting, which is `--NAME` on the command line, `KILND_NAME` in the environment, and `NAME`
/// in the file of `--config`. The first of the three that has it decides.
struct Flag {
  enum class Count : std::uint8_t { one, many };

  std::string name;
  std::string value_name;  ///< Empty for a switch, whose value is "true" or "false".
  std::string help;
  std::function<void(const std::string&)> set;  ///< Throws `Failure` for a bad value.
  Count count = Count::one;
};

enum class NextStep : std::uint8_t { run, exit };

/// Calls `set` for each value, in the order of `flags`. Answers `--help` and `--version` itself.
/// Sets `config_path` to the file that it has read. Throws `Failure`, with a message that says
/// where the bad value came from.
NextStep read_flags(const std::vector<Flag>& flags, std::span<const char* const> arguments,
                    std::string& config_path);

}  // namespace kiln
