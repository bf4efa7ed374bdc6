#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kiln {

/// One `name = value` of a configuration file. Values are spelled as on the command line.
struct ConfigSetting {
  std::string name;
  std::vector<std::string> values;
  std::size_t line = 0;
};

/// The settings of a TOML file, in its order. Throws `Failure`, which gives the line.
///
/// For files written for 0.1.0, some legacy statements that are not TOML are accepted: values
/// without quotes, a switch without a value, a repeated name, `;` comments and a `[default]` line.
std::vector<ConfigSetting> read_config_file(const std::string& path);

}  // namespace kiln
