#pragma once

// Readers for the containers of device code. They are safe on any bytes, which must outlive the
// views in what they return.

#include <optional>
#include <string_view>
#include <vector>

#include "core/options/architecture.hpp"
#include "kiln/artifact.hpp"

namespace kiln {

/// What some device code is, and what it was built for.
struct CodeForm {
  Kind kind = Kind::cubin;  ///< A cubin, PTX or LTO-IR.
  Architecture architecture;

  auto operator<=>(const CodeForm&) const = default;
};

struct CompressedCode {
  enum class Codec : std::uint8_t { lz4, zstd };

  Codec codec = Codec::lz4;
  std::string_view bytes;
  std::uint64_t plain_size = 0;
};

struct FatbinEntry {
  CodeForm form;
  std::string_view bytes;  ///< Empty if the entry is compressed.
  std::optional<CompressedCode> compressed{};
};

/// One unit of device code, in all the forms that it was built in.
struct Fatbin {
  std::string_view bytes;
  std::vector<FatbinEntry> entries;  ///< Only cubins, PTX and LTO-IR.
};

bool is_fatbin(std::string_view bytes);
Result<Fatbin> read_fatbin(std::string_view bytes);

/// The device code in a host object that nvcc made.
struct HostObject {
  std::string_view name;           ///< Set for the member of a static library.
  std::string_view bytes;          ///< The whole object.
  std::vector<Fatbin> fatbins;     ///< Relocatable code: built with `-rdc` or `-dlto`.
  bool has_finished_code = false;  ///< It has other code too, which a link leaves out.
};

Result<HostObject> read_host_object(std::string_view bytes);

bool is_static_library(std::string_view bytes);
/// The members that are objects.
Result<std::vector<HostObject>> read_static_library(std::string_view bytes);

}  // namespace kiln
