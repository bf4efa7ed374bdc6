#pragma once

// All callers who link the same bytes share one outcome, whatever they call the inputs. So stored
// messages name inputs by position, and `with_labels` puts in each caller's own labels.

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
