#pragma once

#include "service/kinds/request_body.hpp"

namespace kiln {

/// A request from a caller without libkiln, as docs/openapi.yaml describes it. Throws `Failure`.
protocol::LinkRequest link_from_json(std::string body);

}  // namespace kiln
