#pragma once

#include <nvrtc.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/dropin/shim/remote.hpp"

namespace kiln::dropin {

template <class... Arguments>
nvrtcResult real_nvrtc(const RealLibrary& library, const char* name, Arguments... arguments) {
  return library.call(name, NVRTC_ERROR_INTERNAL_ERROR, arguments...);
}

/// The outputs of a served compile, as NVRTC's getters give them: texts end in a NUL.
struct Outputs {
  nvrtcResult status = NVRTC_SUCCESS;
  std::string log;
  std::string ptx;
  std::string cubin;
  std::string ltoir;
  std::string optixir;
  LoweredNames names;
};

/// The drop-in's state for an `nvrtcProgram`. The real library gets every call but the compile, so
/// it can take the compile over at any time.
class Program {
 public:
  using FlowCallback = int (*)(void*, void*);

  /// The arguments of an `nvrtcCreateProgram` that succeeded in `library`.
  Program(const RealLibrary& library, const char* source, const char* name, int header_count,
          const char* const* headers, const char* const* header_names);

  const RealLibrary& library() const { return library_; }
  void add_name(const char* expression) noexcept;
  void set_flow_callback(FlowCallback callback, void* payload);
  /// Afterwards `served` has the outputs, or else the real library is to compile.
  void compile(int option_count, const char* const* options) noexcept;
  const Outputs* served() const { return served_ ? &*served_ : nullptr; }

 private:
  Result<Outputs> serve(std::vector<std::string> options) const;
  bool is_cancelled() const { return callback_ && callback_(payload_, nullptr) == 1; }

  const RealLibrary& library_;
  CompileRequest request_;
  DropInMode mode_;
  bool is_whole_ = true;  // False if some argument could not be copied.
  FlowCallback callback_ = nullptr;
  void* payload_ = nullptr;
  std::optional<Outputs> served_;
};

}  // namespace kiln::dropin
