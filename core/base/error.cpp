#include "kiln/error.hpp"

namespace kiln {
namespace {

struct CodeInfo {
  std::string_view name;
  Fault fault;
};

constexpr CodeInfo info_of(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
      // clang-format off
    case internal:         return {"internal", Fault::service};
    case compile_error:    return {"compile-error", Fault::input};
    case link_error:       return {"link-error", Fault::input};
    case compiler_crash:   return {"compiler-crash", Fault::input};
    case job_timeout:      return {"job-timeout", Fault::input};
    case job_memory:       return {"job-memory", Fault::input};
    case bad_input:        return {"bad-input", Fault::input};
    case header_withheld:  return {"header-withheld", Fault::input};
    case handle_gone:      return {"handle-gone", Fault::input};
    case too_large:        return {"too-large", Fault::input};
    case load_error:       return {"load-error", Fault::input};
    case launch_error:     return {"launch-error", Fault::input};
    case no_gpu:           return {"no-gpu", Fault::usage};
    case bad_request:      return {"bad-request", Fault::usage};
    case bad_option:       return {"bad-option", Fault::usage};
    case bad_architecture: return {"bad-architecture", Fault::usage};
    case unsupported:      return {"unsupported", Fault::usage};
    case no_toolkit:       return {"no-toolkit", Fault::usage};
    case not_found:        return {"not-found", Fault::usage};
    case unreachable:      return {"unreachable", Fault::service};
    case busy:             return {"busy", Fault::service};
    case unauthorized:     return {"unauthorized", Fault::service};
    case forbidden:        return {"forbidden", Fault::service};
    case cancelled:        return {"cancelled", Fault::usage};
    case timed_out:        return {"timed-out", Fault::service};
      // clang-format on
  }
  return {"unknown", Fault::service};  // From a newer service.
}

}  // namespace

std::string_view name_of(ErrorCode code) {
  return info_of(code).name;
}

Fault fault_of(ErrorCode code) {
  return info_of(code).fault;
}

std::string to_string(const Error& error) {
  const bool needs_break = !error.log.empty() && !error.log.ends_with('\n');
  return error.log + (needs_break ? "\n" : "") + error.message;
}

}  // namespace kiln
