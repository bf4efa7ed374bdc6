#pragma once

// Which inputs can be linked for which target, and by which toolkit.

#include <optional>
#include <span>
#include <string_view>

#include "core/base/version.hpp"
#include "core/binary/fatbin.hpp"
#include "core/protocol/record.hpp"

namespace kiln {

/// Whether code in this form can be linked for the target.
bool fits(const CodeForm& form, Architecture target);
/// Whether one of the forms is of that kind, and fits.
bool offers(std::span<const CodeForm> forms, Kind kind, Architecture target);
/// Refuses code that has no form for the target. `name` is for the message.
Result<void> check_fit(std::string_view name, std::span<const CodeForm> forms, Architecture target);

/// The target of a link that names none: the caller's GPU if no input is a cubin and all inputs fit
/// that GPU, and else the highest that an input was built for.
Result<Architecture> default_target(std::span<const Record> inputs,
                                    std::optional<Architecture> gpu);

/// The minor version is 0 if the record gives only the major, and both are if it gives none.
Version toolkit_of(const Record& record);
Version newest_toolkit(std::span<const Record> records);
/// Refuses inputs from a newer toolkit, and LTO-IR from another major version.
Result<void> check_toolkits(std::span<const Record> inputs, Version nvjitlink);

}  // namespace kiln
