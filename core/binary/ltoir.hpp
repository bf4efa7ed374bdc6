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
  /// The first release that is known to write this container. 0.0 if unknown.
  Version release;
};

bool is_ltoir(std::string_view bytes);
Result<LtoIrHeader> read_ltoir_header(std::string_view bytes);

/// The output of a partial LTO link when nvJitLink is too old to merge modules: the unchanged
/// inputs. Stored as a magic number, a checksum, and this struct in the encoding of codec.hpp.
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
