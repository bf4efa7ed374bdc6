#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kiln/result.hpp"

namespace kiln::dropin {

using Variables = std::vector<std::pair<std::string, std::string>>;

enum class Lifetime : std::uint8_t {
  one_run,  ///< May name files in Kiln's home.
  lasting,  ///< Names only installed files.
};

/// The variables that put the drop-ins in place for `program`, given the present ones. Empty if
/// the program seems to have no library that a drop-in could stand in for.
Result<Variables> dropin_variables(const std::string& program, Lifetime lifetime);

}  // namespace kiln::dropin
