#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/version.hpp"
#include "core/options/architecture.hpp"

namespace kiln {

/// What NVIDIA's container says of the module inside, which only nvJitLink can read.
struct LtoIrHeader {
  Architecture architecture;
  /// The first release that is known to write this container. 0.0 if none is.
  Version release;
};

bool is_ltoir(std::string_view bytes);
Result<LtoIrHeader> read_ltoir_header(std::string_view bytes);

/// A partial LTO link, where nvJitLink cannot merge modules: the modules as they came. A stored
/// format, in the encoding of codec.hpp behind a magic number.
struct LtoPack {
  std::string arch;
  std::string toolkit;
  std::vector<std::string> kernels;
  std::vector<std::string> unresolved;
  std::vector<std::string> modules;  ///< LTO-IR, or fatbins that hold some. Never empty.
};

bool is_lto_pack(std::string_view bytes);
std::string write_lto_pack(const LtoPack& pack);
Result<LtoPack> read_lto_pack(std::string_view bytes);

}  // namespace kiln
