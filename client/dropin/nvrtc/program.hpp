#pragma once

#include <nvrtc.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/dropin/shim/real_library.hpp"
#include "client/dropin/shim/remote.hpp"

namespace kiln::dropin {

template <class... Arguments>
nvrtcResult real_nvrtc(const RealLibrary& library, const char* name, Arguments... arguments) {
  return library.call(name, NVRTC_ERROR_INTERNAL_ERROR, arguments...);
}

/// A compile's outcome from the service, as NVRTC's getters give it: texts end in a NUL.
struct Served {
  nvrtcResult status = NVRTC_SUCCESS;
  std::string log;
  std::string ptx;
  std::string cubin;
  std::string ltoir;
  std::string optixir;
  LoweredNames names;
};

/// The shadow of an `nvrtcProgram`. The real program is told all but the compile, so it can take
/// that over at any time.
class Program {
 public:
  using FlowCallback = int (*)(void*, void*);

  /// The arguments of an `nvrtcCreateProgram` that succeeded in `library`.
  Program(const RealLibrary& library, const char* source, const char* name, int header_count,
          const char* const* headers, const char* const* header_names);

  const RealLibrary& library() const { return library_; }
  void add_name(const char* expression) noexcept;
  void set_flow_callback(FlowCallback callback, void* payload);
  /// Afterwards `served` has the outcome, or else the real library is to compile.
  void compile(int option_count, const char* const* options) noexcept;
  const Served* served() const { return served_ ? &*served_ : nullptr; }

 private:
  Result<Served> serve(std::vector<std::string> options) const;
  bool is_cancelled() const { return callback_ && callback_(payload_, nullptr) == 1; }

  const RealLibrary& library_;
  CompileRequest request_;
  NvrtcManner manner_;
  bool is_whole_ = true;  // It has a copy of all that the real program was given.
  FlowCallback callback_ = nullptr;
  void* payload_ = nullptr;
  std::optional<Served> served_;
};

}  // namespace kiln::dropin
