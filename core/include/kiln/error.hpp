#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "kiln/requirements.hpp"

namespace kiln {

/// Why a request failed. The numbers are stored and sent, so new codes go at the end.
enum class ErrorCode : std::uint8_t {
  internal,          ///< A fault of Kiln or of its machine.
  compile_error,     ///< The log has the compiler's messages.
  link_error,        ///< The log has the linker's messages.
  compiler_crash,    ///< NVRTC or nvJitLink died on this input.
  job_timeout,       ///< The job ran past `--job-timeout`.
  job_memory,        ///< The job ran past `--job-memory`.
  bad_input,         ///< A file is missing, damaged or of the wrong kind.
  header_withheld,   ///< The compile needs a file that the client could not or would not send.
  handle_gone,       ///< The handle was evicted, or was never here.
  too_large,         ///< Input past a stated limit.
  load_error,        ///< The driver refused the code.
  launch_error,      ///< The driver refused the launch.
  no_gpu,            ///< There is no driver, or no device.
  bad_request,       ///< The request is malformed.
  bad_option,        ///< An option is unknown, refused or at odds with another.
  bad_architecture,  ///< The target is missing or not one that the toolkit has.
  unsupported,       ///< The toolkit lacks the feature.
  no_toolkit,        ///< The service has no toolkit that fits.
  not_found,         ///< No such route, set, kernel or global.
  unreachable,       ///< The service did not answer.
  busy,              ///< The queue is full, or the service is stopping.
  unauthorized,      ///< The token is missing or unknown.
  forbidden,         ///< The caller may not do this.
  cancelled,         ///< The caller gave the call up.
  timed_out,         ///< The call's deadline or `reply_timeout` passed before its answer came.
};

/// Where the cause of a failure lies. The values are the exit statuses of the `kiln` command.
enum class Fault : std::uint8_t { input = 1, usage = 2, service = 3 };

/// The stable name that HTTP and `--json` use, such as "handle-gone".
std::string_view name_of(ErrorCode code);
Fault fault_of(ErrorCode code);

struct Error {
  ErrorCode code = ErrorCode::internal;
  std::string message{};  ///< One sentence that names the cause.
  std::string log{};      ///< What the compiler, linker or driver printed. Need not be UTF-8.
  std::uint32_t library_status = 0;  ///< The NVIDIA library's own result code, if it gave one.

  bool operator==(const Error& other) const {
    return code == other.code && message == other.message && log == other.log &&
           library_status == other.library_status;
  }
  bool operator!=(const Error& other) const { return !(*this == other); }
};

/// The log, if there is one, and then the message.
std::string to_string(const Error& error);

/// Thrown by `Result::value()` for callers who would rather not check.
class Failure : public std::runtime_error {
 public:
  explicit Failure(Error error) : std::runtime_error{to_string(error)}, error_{std::move(error)} {}
  const Error& error() const noexcept { return error_; }

 private:
  Error error_;
};

}  // namespace kiln
