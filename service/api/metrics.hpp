#pragma once

#include <string>

#include "service/api/node.hpp"

namespace kiln::http {

/// In Prometheus's text format, version 0.0.4. It asks the store, and so may block.
std::string render_metrics(const Node& node);

}  // namespace kiln::http
