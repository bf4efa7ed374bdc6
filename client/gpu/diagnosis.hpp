#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/gpu/driver.hpp"
#include "core/protocol/record.hpp"

namespace kiln {

/// Fails for code that no driver could load.
Result<void> check_loadable(const Record& record);

/// The cause behind a status from loading `record` on `gpu`, if the status tells one.
std::optional<std::string> load_failure_cause(const Record& record, const Gpu& gpu,
                                              CUresult status);

/// The symbol that `name` stands for: its lowered name, or else `name` itself.
std::string symbol_for(const Record& record, std::string_view name);
Error no_such_kernel(const Record& record, std::string_view name);
Error no_such_global(std::string_view name);

}  // namespace kiln
