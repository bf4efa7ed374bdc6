#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

#include "client/gpu/driver.hpp"
#include "core/protocol/record.hpp"
#include "kiln/library.hpp"

namespace kiln {

/// Owned by its library's state, which a `Kernel` keeps alive, unless `Kernel::with` made it.
struct Kernel::State {
  const Library::State* library;
  std::string symbol;
  CUkernel handle;
  std::optional<std::vector<std::size_t>> parameter_sizes;  ///< Unset if the driver cannot tell.
  std::size_t shared_bytes_without_opting_in;
  std::vector<CUlaunchAttribute> attributes{};
  std::shared_ptr<const State> origin{};  ///< In a copy from `Kernel::with`: keeps the library.
};

/// Adds `attribute`, in place of any with the same id.
void set_attribute(std::vector<CUlaunchAttribute>& attributes, const CUlaunchAttribute& attribute);

Result<KernelResources> resources_on(CUdevice device, const Kernel::State& kernel);

class Library::State {
 public:
  State(const Driver& driver, std::shared_ptr<const Product> product);
  ~State();
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  /// Called once, before the state is shared.
  Result<void> load();

  Result<const Kernel::State*> kernel(std::string_view name) const;
  Result<Global> global(std::string_view name) const;
  /// Raises the kernel's limit on that device to at least `bytes`.
  CUresult allow_shared_bytes(CUkernel kernel, CUdevice device, int bytes) const;

  const Driver& driver() const { return driver_; }
  const Record& record() const { return product_->record; }
  std::size_t code_bytes() const { return product_->bytes.size(); }
  CUlibrary handle() const { return handle_; }

 private:
  struct NameHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const {
      return std::hash<std::string_view>{}(name);
    }
  };

  Result<Kernel::State> find_kernel(std::string_view name) const;
  Error load_failure(CUresult status, std::string log) const;

  const Driver& driver_;
  // The driver borrows these four while the library is loaded: it loads the code again, and
  // compiles PTX again, in each context that uses the library.
  std::shared_ptr<const Product> product_;
  std::string jit_log_;
  std::array<CUjit_option, 2> jit_options_{};
  std::array<void*, 2> jit_values_{};

  CUlibrary handle_ = nullptr;
  mutable std::shared_mutex kernels_mutex_;
  // Saves asking the driver for a kernel again.
  mutable std::unordered_map<std::string, Kernel::State, NameHash, std::equal_to<>> kernels_;
  mutable std::mutex attributes_mutex_;
};

using LoadResult = Result<std::shared_ptr<const Library::State>>;

/// Loads a verified product, whose bytes the library shares. `driver` must outlive the library.
LoadResult load_product(const Driver& driver, std::shared_ptr<const Product> product);
/// The same with the system's driver.
LoadResult load_product(std::shared_ptr<const Product> product);

}  // namespace kiln
