#include "kiln/library.hpp"

#include <algorithm>

#include "client/gpu/diagnosis.hpp"
#include "client/gpu/state.hpp"
#include "client/gpu/status_text.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

constexpr std::size_t jit_log_bytes = 16 * 1024;
constexpr int shared_bytes_by_default = 48 * 1024;  // Static and dynamic together.

bool is_c_string(std::string_view text) {
  return text.find('\0') == std::string_view::npos;
}

std::optional<std::vector<std::size_t>> parameter_sizes(const Driver& driver, CUkernel kernel) {
  if (!driver.kernel_parameter) return std::nullopt;
  for (std::vector<std::size_t> sizes;;) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const CUresult status = driver.kernel_parameter(kernel, sizes.size(), &offset, &size);
    if (status == CUDA_ERROR_INVALID_VALUE) return sizes;  // Past the last one.
    if (status != CUDA_SUCCESS) return std::nullopt;
    sizes.push_back(size);
  }
}

}  // namespace

Library::State::State(const Driver& driver, std::shared_ptr<const Product> product)
    : driver_{driver}, product_{std::move(product)} {}

Library::State::~State() {
  if (handle_) driver_.unload_library(handle_);
}

Result<void> Library::State::load() {
  KILN_TRY(ensure_context(driver_));

  unsigned jit_option_count = 0;
  if (record().kind != Kind::cubin) {
    jit_log_.resize(jit_log_bytes);
    jit_options_ = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers in place of pointers.
    jit_values_ = {jit_log_.data(), reinterpret_cast<void*>(jit_log_bytes)};
    jit_option_count = 2;
  }
  CUlibraryOption preserved = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* yes = reinterpret_cast<void*>(1);

  const DriverLog log{driver_};
  CUlibrary library = nullptr;
  CUresult status = driver_.load_library(&library, product_->bytes.c_str(), jit_options_.data(),
                                         jit_values_.data(), jit_option_count, &preserved, &yes, 1);
  if (status == CUDA_SUCCESS) {
    handle_ = library;
    // The driver loads lazily. Asking for the module makes it report bad code now.
    CUmodule module = nullptr;
    status = driver_.library_module(&module, handle_);
  }
  if (status == CUDA_SUCCESS) return {};

  std::string jit_log = jit_log_.substr(0, jit_log_.find('\0'));
  if (!jit_log.empty()) jit_log += '\n';
  return load_failure(status, jit_log + log.text());
}

Error Library::State::load_failure(CUresult status, std::string log) const {
  const auto cause = load_failure_cause(record(), current_gpu(driver_), status);
  return {ErrorCode::load_error,
          cause.value_or("the driver refused the code: " + status_text(driver_, status)),
          std::move(log), status};
}

Result<const Kernel::State*> Library::State::kernel(std::string_view name) const {
  {
    const std::shared_lock reading{kernels_mutex_};
    if (const auto known = kernels_.find(name); known != kernels_.end()) return &known->second;
  }
  auto found = KILN_TRY(find_kernel(name));
  const std::unique_lock writing{kernels_mutex_};
  return &kernels_.emplace(name, std::move(found)).first->second;
}

Result<Kernel::State> Library::State::find_kernel(std::string_view name) const {
  KILN_TRY(ensure_context(driver_));
  std::string symbol = symbol_for(record(), name);
  if (!is_c_string(symbol)) return no_such_kernel(record(), name);

  const DriverLog log{driver_};
  CUkernel kernel = nullptr;
  CUresult status = driver_.library_kernel(&kernel, handle_, symbol.c_str());
  if (status == CUDA_ERROR_NOT_FOUND) return no_such_kernel(record(), name);

  CUfunction function = nullptr;
  int static_bytes = 0;
  if (status == CUDA_SUCCESS) status = driver_.kernel_function(&function, kernel);
  if (status == CUDA_SUCCESS) {
    status = driver_.kernel_attribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel,
                                      current_device(driver_));
  }
  if (status != CUDA_SUCCESS) return load_failure(status, log.text());
  return Kernel::State{
      .library = this,
      .symbol = std::move(symbol),
      .handle = kernel,
      .parameter_sizes = parameter_sizes(driver_, kernel),
      .shared_bytes_without_opting_in =
          static_cast<std::size_t>(std::max(0, shared_bytes_by_default - static_bytes)),
  };
}

Result<Global> Library::State::global(std::string_view name) const {
  KILN_TRY(ensure_context(driver_));
  const std::string symbol = symbol_for(record(), name);

  const DriverLog log{driver_};
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  CUresult status = CUDA_ERROR_NOT_FOUND;
  for (const auto find : {driver_.library_global, driver_.library_managed}) {
    if (status != CUDA_ERROR_NOT_FOUND || !is_c_string(symbol)) break;
    status = find(&address, &bytes, handle_, symbol.c_str());
  }
  if (status == CUDA_ERROR_NOT_FOUND) return no_such_global(name);
  if (status != CUDA_SUCCESS) return load_failure(status, log.text());
  return Global{address, bytes};
}

CUresult Library::State::allow_shared_bytes(CUkernel kernel, CUdevice device, int bytes) const {
  // The limit only ever rises, so no thread can lower it under another's launch.
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const std::scoped_lock lock{attributes_mutex_};
  int allowed = 0;
  const CUresult status = driver_.kernel_attribute(&allowed, limit, kernel, device);
  if (status != CUDA_SUCCESS || allowed >= bytes) return status;
  return driver_.set_kernel_attribute(limit, bytes, kernel, device);
}

Result<Kernel> Library::kernel(std::string_view name) const {
  const auto kernel = KILN_TRY(state_->kernel(name));
  return Kernel{{state_, kernel}};
}

Result<Global> Library::global(std::string_view name) const {
  return state_->global(name);
}

CUlibrary Library::native() const {
  return state_->handle();
}

}  // namespace kiln
