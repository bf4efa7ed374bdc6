#pragma once

#include <array>
#include <cstdlib>
#include <string>

#include "core/base/text.hpp"

namespace kiln {

/// Empty if the variable is not set.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// Whether the variable is set to a word for no, such as 0 or off.
inline bool is_switched_off(const char* name) {
  return contains(std::array{"0", "false", "no", "off"}, lower_case(environment_variable(name)));
}

inline bool is_switched_on(const char* name) {
  return !environment_variable(name).empty() && !is_switched_off(name);
}

}  // namespace kiln
