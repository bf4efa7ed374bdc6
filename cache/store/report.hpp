#pragma once

#include <functional>
#include <string>

namespace kiln {

/// Takes one sentence for the operator: a fault, or a recovery. Called from any thread.
using Report = std::function<void(const std::string&)>;

}  // namespace kiln
