#include "client/gpu/status_text.hpp"

#include "core/base/text.hpp"

namespace kiln {
namespace {

std::string_view next_step(CUresult status) {
  switch (status) {
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
      return "check that `nvidia-smi` lists a GPU, "
             "and that CUDA_VISIBLE_DEVICES names it or is unset";
    case CUDA_ERROR_STUB_LIBRARY:
      return "take the toolkit's stubs directory out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "reboot if the driver was just updated, or take CUDA's compat directory off the "
             "library path";
    case CUDA_ERROR_SYSTEM_NOT_READY:
      return "start the driver's daemons, such as nvidia-fabricmanager";
    case CUDA_ERROR_NOT_INITIALIZED:
      return "CUDA does not survive a fork, so fork before its first use, or start a new program";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "another process may have the GPU to itself, so choose a free one with "
             "CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "free some of the GPU's memory, whose users `nvidia-smi` lists";
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_INVALID_HANDLE:
      return "check that the thread's context and any stream or event have not been destroyed";
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
      return "compile to a cubin, which the driver need not compile again";
    case CUDA_ERROR_INVALID_PTX:
      return "correct what the log names, or compile to a cubin to see the compiler's messages";
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_SOURCE:
      return "check the code with `kiln inspect`, and compile it again";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
      return "an earlier kernel failed, so run the program under compute-sanitizer to find it";
    default:
      return "`kiln doctor` and `nvidia-smi` show the state of the driver and the GPU";
  }
}

}  // namespace

std::string status_text(const Driver& driver, CUresult status) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (driver.error_name(status, &name) != CUDA_SUCCESS ||
      driver.error_string(status, &meaning) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}; {}", static_cast<int>(status), next_step(status));
  }
  return fmt::format("{} ({}); {}", meaning, name, next_step(status));
}

}  // namespace kiln
