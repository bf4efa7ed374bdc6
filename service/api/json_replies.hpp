#pragma once

// What the routes answer to callers without libkiln. docs/openapi.yaml describes each.

#include <string>
#include <vector>

#include "core/json/objects.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln::api {

using kiln::to_json;
boost::json::object to_json(const protocol::Answer& answer);
boost::json::object to_json(const Record& record);
boost::json::object to_json(const protocol::ToolkitInfo& toolkit);
boost::json::object to_json(const std::vector<protocol::ToolkitInfo>& toolkits);
/// A problem document, as in RFC 9457.
boost::json::object to_json(const Error& error, unsigned status);

/// With a line feed, so that it reads well in a terminal.
std::string json_body(const boost::json::object& object);

}  // namespace kiln::api
