#pragma once

// The JSON that HTTP and `kiln --json` have in common. Released fields never change.

#include <boost/json/value.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/protocol.hpp"
#include "kiln/artifact.hpp"

namespace kiln {

/// Valid JSON for any bytes.
boost::json::string json_text(std::string_view bytes);
boost::json::array json_list(const std::vector<std::string>& texts);

boost::json::object to_json(const Artifact& artifact);
/// As the answer to a compile or link.
boost::json::object to_json(const Artifact& artifact,
                            const std::optional<PrecompiledHeaderUse>& use);
boost::json::object to_json(const protocol::Explained& explanation);
/// The value of `precompiled_header`. Null if that is not known, or no compile is meant.
boost::json::value to_json(const std::optional<PrecompiledHeaderUse>& use);
/// `code`, `detail` and `log`, as members of an RFC 9457 problem.
boost::json::object to_json(const Error& error);

}  // namespace kiln
