#pragma once

// A link's outcome is shared by all who link the same bytes, whatever they call them. So its text
// names inputs by their place, and each caller's own labels go in on the way out.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "kiln/error.hpp"

namespace kiln {

/// "<input 1>" for index 0.
std::string input_name(std::size_t index);

std::string with_labels(std::string_view text, std::span<const std::string> labels);
Error with_labels(Error error, std::span<const std::string> labels);

}  // namespace kiln
