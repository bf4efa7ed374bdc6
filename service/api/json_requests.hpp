#pragma once

// What callers without libkiln send. docs/openapi.yaml describes each. These throw `Failure`.

#include <string>

#include "core/protocol/protocol.hpp"

namespace kiln::http {

protocol::CompileRequest compile_from_json(std::string body);
protocol::LinkRequest link_from_json(std::string body);
std::string toolkit_path_from_json(std::string body);

}  // namespace kiln::http
