#pragma once

#include <string_view>
#include <vector>

#include "core/binary/fatbin.hpp"
#include "core/binary/symbols.hpp"
#include "core/protocol/record.hpp"

namespace kiln {

/// Recognises a cubin, PTX, LTO-IR, a fatbin, a host object or a static library by its content,
/// and fills in all that the bytes tell. Safe on any bytes; what is damaged, cut short or of no
/// such kind is `bad_input`.
///
/// LTO-IR shows no symbols, no size that could be checked and only its toolkit's major version.
/// A compressed entry of a fatbin shows only its architecture.
Result<Record> describe(std::string_view bytes);

/// The kinds of device code that a record stands for: one, or all those of a container, whose
/// `arch` lists them as nvcc spells them ("sm_90,compute_90,lto_90").
std::vector<CodeForm> forms_of(const Record& record);
/// Those of them that a driver can load, which leaves out LTO-IR.
std::vector<Architecture> architectures_of(const Record& record);
/// The inverse of `forms_of`. Sorted, and each once.
std::string list_forms(std::vector<CodeForm> forms);

}  // namespace kiln
