#pragma once

// The JSON that HTTP and `kiln --json` have in common. Released fields never change.

#include <boost/json/value.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/artifact.hpp"
#include "kiln/explanation.hpp"

namespace kiln {

/// Valid JSON for any bytes.
boost::json::string json_text(std::string_view bytes);
boost::json::array json_list(const std::vector<std::string>& texts);

boost::json::object to_json(const Artifact& artifact);
boost::json::object to_json(const Explanation& explanation);
/// `code`, `detail` and `log`, as members of an RFC 9457 problem.
boost::json::object to_json(const Error& error);

}  // namespace kiln
