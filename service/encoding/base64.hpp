#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kiln {

std::string to_base64(std::string_view bytes);
/// Takes line breaks, as the `base64` command writes them, and missing padding.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace kiln
