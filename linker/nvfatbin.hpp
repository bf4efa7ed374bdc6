#pragma once

#include <span>
#include <string>

#include "core/base/version.hpp"
#include "core/protocol/record.hpp"

namespace kiln {

/// One loaded nvFatbin. Declared here, since a toolkit need not have the library or its header.
struct NvFatbinApi {
  using Fatbin = struct NvFatbin*;
  using Status = int;

  Version version;
  std::string build_id;
  Status (*create)(Fatbin*, const char** options, std::size_t count) = nullptr;
  Status (*destroy)(Fatbin*) = nullptr;
  Status (*add_cubin)(Fatbin, const void*, std::size_t, const char* arch,
                      const char* name) = nullptr;
  Status (*add_ptx)(Fatbin, const char*, std::size_t, const char* arch, const char* name,
                    const char* options) = nullptr;
  Status (*add_ltoir)(Fatbin, const void*, std::size_t, const char* arch, const char* name,
                      const char* options) = nullptr;
  Status (*size)(Fatbin, std::size_t*) = nullptr;
  Status (*get)(Fatbin, void*) = nullptr;
  const char* (*error_text)(Status) = nullptr;

  static Result<NvFatbinApi> open(const std::string& path);
};

/// Entries stay uncompressed, so that a loader can verify them. The store compresses anyway.
constexpr const char* fatbin_option = "-compress=false";

/// A fatbin of cubins, PTX and LTO-IR. Its record has no lowered names.
Result<Product> bundle(const NvFatbinApi& api, std::span<const Product> entries);

}  // namespace kiln
