#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// A text file however it was saved, as 8-bit text with plain line feeds: a byte order mark is
/// dropped, UTF-16 and UTF-32 with a mark become UTF-8, and CRLF becomes LF, as does CR in a file
/// that has no LF. Other bytes stay as they are, so Latin-1 does too.
std::string decode_text(std::string_view bytes);

/// The line, from 1, of the first NUL.
std::optional<std::size_t> line_of_nul(std::string_view text);

}  // namespace kiln
