#pragma once

#include <string>
#include <vector>

#include "kiln/requirements.hpp"

namespace kiln {

/// One way in which a request differs from the nearest stored result.
struct Difference {
  std::string what{};     ///< "header", "option", "toolkit", "source", "name", "output", ...
  std::string subject{};  ///< Which header or option, if there are several.
  std::string before{};   ///< Empty if the stored result lacks it.
  std::string now{};      ///< Empty if the request lacks it.
};

struct Explanation {
  bool would_hit = false;
  std::vector<Difference> differences{};  ///< Empty on a miss if nothing like it is stored.
};

}  // namespace kiln
