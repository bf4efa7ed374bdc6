#pragma once

#include <string_view>
#include <vector>

#include "core/architecture.hpp"
#include "core/record.hpp"
#include "core/symbols.hpp"

namespace kiln {

/// Recognises a cubin, PTX, LTO-IR, a fatbin, a host object or a static library by its content,
/// and fills in all that the bytes tell. Safe on any bytes; what is damaged, cut short or of no
/// such kind is `bad_input`.
///
/// LTO-IR shows no symbols, no size that could be checked and only its toolkit's major version.
/// A compressed entry of a fatbin shows only its architecture.
Result<Record> describe(std::string_view bytes);

/// What `Record::arch` lists: one architecture, or all those of a container.
std::vector<Architecture> architectures_of(const Record& record);
/// The other way round. Sorted, and each once.
std::string list_architectures(std::vector<Architecture> architectures);

}  // namespace kiln
