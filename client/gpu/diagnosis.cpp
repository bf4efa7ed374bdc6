#include "client/gpu/diagnosis.hpp"

#include <algorithm>
#include <vector>

#include "core/base/text.hpp"
#include "core/binary/inspect.hpp"

namespace kiln {
namespace {

bool might_run_on(const Record& record, Architecture gpu) {
  const auto targets = architectures_of(record);
  return targets.empty() ||
         std::ranges::any_of(targets, [&](Architecture target) { return can_run_on(target, gpu); });
}

constexpr const char* unresolved_symbols =
    "the code has unresolved symbols, so link it with their definitions first";

/// "&ns::f<int, 2>" and "ns::f<int,2>" name the same thing.
std::string without_decoration(std::string_view expression) {
  std::string bare{expression};
  std::erase(bare, ' ');
  if (bare.starts_with('&')) bare.erase(0, 1);
  return bare;
}

}  // namespace

Result<void> check_loadable(const Record& record) {
  if (record.kind != Kind::cubin && record.kind != Kind::ptx && record.kind != Kind::fatbin) {
    const bool can_link = record.kind != Kind::optixir && record.kind != Kind::files;
    const char* advice = can_link ? "link it first" : "compile the source to one of those";
    return Error{
        ErrorCode::load_error,
        fmt::format("the driver loads a cubin, PTX or a fatbin, and this is of kind {}: {}",
                    name_of(record.kind), advice)};
  }
  if (record.unresolved.empty()) return {};
  return Error{ErrorCode::load_error,
               fmt::format("{}: {}", unresolved_symbols, list_symbols(record.unresolved))};
}

std::optional<std::string> load_failure_cause(const Record& record, const Gpu& gpu,
                                              CUresult status) {
  const auto wrong_architecture = [&] {
    return fmt::format(
        "wrong architecture: the code is for {} and this GPU is {}, so compile with -arch={}",
        printable(record.arch), to_string(gpu.arch), to_string(gpu.arch));
  };
  const auto driver_too_old = [&](std::string_view remedy) {
    return fmt::format(
        "the driver is too old: it knows CUDA {} and the code is from {}, so update the driver or "
        "{}",
        to_string(gpu.driver),
        record.toolkit.empty() ? "a later release" : "CUDA " + printable(record.toolkit), remedy);
  };
  const bool from_later_major =
      parse_version(record.toolkit).value_or(Version{}).major > gpu.driver.major;

  switch (status) {
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return driver_too_old(from_later_major ? "use an older toolkit" : "ask for a cubin");
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
      if (!might_run_on(record, gpu.arch)) return wrong_architecture();
      if (from_later_major) return driver_too_old("use an older toolkit");
      if (status == CUDA_ERROR_NO_BINARY_FOR_GPU) return wrong_architecture();
      return std::nullopt;
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
      return unresolved_symbols;
    default:
      return std::nullopt;
  }
}

std::string symbol_for(const Record& record, std::string_view name) {
  std::string bare = without_decoration(name);
  if (const auto exact = record.names.find(std::string{name}); exact != record.names.end()) {
    return exact->second;
  }
  for (const auto& [expression, symbol] : record.names) {
    if (without_decoration(expression) == bare) return symbol;
  }
  return bare;
}

Error no_such_kernel(const Record& record, std::string_view name) {
  std::vector<std::string> known = record.kernels;
  for (const auto& [expression, symbol] : record.names) {
    std::ranges::replace(known, symbol, expression);
  }
  return {ErrorCode::not_found,
          fmt::format("the library has no kernel {}{}; put the kernel among the names when it is "
                      "compiled, or declare it extern \"C\"",
                      quote(name), known.empty() ? "" : ", only " + list_symbols(known))};
}

Error no_such_global(std::string_view name) {
  return {ErrorCode::not_found,
          fmt::format("the library has no global {}; declare it __device__, __constant__ or "
                      "__managed__, and put {} among the names when it is compiled",
                      quote(name), quote("&" + without_decoration(name)))};
}

}  // namespace kiln
