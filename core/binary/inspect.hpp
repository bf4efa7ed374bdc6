#pragma once

#include <string_view>
#include <vector>

#include "core/binary/fatbin.hpp"
#include "core/binary/symbols.hpp"
#include "core/protocol/record.hpp"

namespace kiln {

/// Recognises a cubin, PTX, LTO-IR, a fatbin, a host object or a static library by its content,
/// and fills in a record as far as the bytes allow. Safe on any bytes: input that is damaged, cut
/// short or of another format is `bad_input`.
///
/// LTO-IR shows no symbols, no size that could be checked and only its toolkit's major version.
/// A compressed entry of a fatbin shows only its architecture.
Result<Record> inspect_binary(std::string_view bytes);

/// The forms of a record's device code. A container can have several, and its record's
/// `arch` lists them as nvcc spells them ("sm_90,compute_90,lto_90").
std::vector<CodeForm> forms_of(const Record& record);
/// The architectures of the forms that a driver can load, which leaves out LTO-IR.
std::vector<Architecture> architectures_of(const Record& record);
/// The inverse of `forms_of`. Sorted, and each once.
std::string list_forms(std::vector<CodeForm> forms);

}  // namespace kiln
