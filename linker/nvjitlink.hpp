#pragma once

#include <nvJitLink.h>

#include <span>
#include <string>
#include <vector>

#include "core/base/version.hpp"
#include "core/system/shared_library.hpp"
#include "linker/link_units.hpp"

namespace kiln {

/// One loaded nvJitLink.
struct NvJitLinkApi {
  template <class Byte>
  struct Getter {
    nvJitLinkResult (*size)(nvJitLinkHandle, std::size_t*) = nullptr;
    nvJitLinkResult (*get)(nvJitLinkHandle, Byte*) = nullptr;
  };

  Version version;
  std::string build_id;
  decltype(&nvJitLinkCreate) create = nullptr;
  decltype(&nvJitLinkDestroy) destroy = nullptr;
  decltype(&nvJitLinkAddData) add_data = nullptr;
  decltype(&nvJitLinkComplete) complete = nullptr;
  Getter<void> cubin;
  Getter<char> ptx;
  Getter<void> ltoir;  ///< Null before 13.4.
  Getter<char> error_log;
  Getter<char> info_log;

  static Result<NvJitLinkApi> open(const std::string& path);
};

/// How one run of nvJitLink ended.
struct LinkAttempt {
  nvJitLinkResult status = NVJITLINK_SUCCESS;
  const LinkUnit* refused = nullptr;  ///< The input that the library would not take, if any.
  std::string log;                    ///< Both of its logs, and what it wrote to stderr.
  std::string code;                   ///< A cubin, or PTX if the options say `-ptx`.
  std::string ltoir;                  ///< For `-r -lto`, where the library can give it.

  /// The status alone does not tell: some errors show only in the log.
  bool failed() const;
};

/// Takes over stderr while it runs, so it is for a process that does nothing else.
LinkAttempt run_nvjitlink(const NvJitLinkApi& api, const std::vector<std::string>& options,
                          std::span<const LinkUnit> units);

}  // namespace kiln
