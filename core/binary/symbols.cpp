#include "core/binary/symbols.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "core/base/text.hpp"

namespace kiln {
namespace {

/// The names that nvJitLink leaves undefined in a finished cubin.
bool is_supplied_by_driver(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile", "cudaGraphLaunch",
       "cudaGraphSetConditional", "cudaGraphKernelNodeSetEnabled", "cudaGraphKernelNodeSetGridDim",
       "cudaGraphKernelNodeSetParam", "cudaGraphKernelNodeUpdatesApply"});
  constexpr auto prefixes =
      std::to_array<std::string_view>({"__cuda_syscall", "__UDT", "__UFT", ".nv."});
  const bool old_launch_call = name.size() > 3 && name.starts_with("cnp") && name[3] <= 'Z';
  return old_launch_call || contains(names, name) ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

template <class Predicate>
std::vector<std::string> names_where(const Symbols& symbols, Predicate wanted) {
  std::vector<std::string> names;
  for (const Symbol& symbol : symbols) {
    if (wanted(symbol)) names.push_back(symbol.name);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace

std::vector<std::string> kernels_of(const Symbols& symbols) {
  return names_where(symbols, [](const Symbol& symbol) {
    return symbol.defined && symbol.type == Symbol::Type::kernel &&
           symbol.name.find("_cuda_device_runtime_cu_") == std::string::npos;
  });
}

std::vector<std::string> globals_of(const Symbols& symbols) {
  return names_where(symbols, [](const Symbol& symbol) {
    return symbol.defined && symbol.type == Symbol::Type::variable;
  });
}

std::vector<std::string> unresolved_of(const Symbols& symbols) {
  const auto defined = names_where(symbols, [](const Symbol& symbol) { return symbol.defined; });
  return names_where(symbols, [&](const Symbol& symbol) {
    return !symbol.defined && symbol.linkage != Symbol::Linkage::weak &&
           !is_supplied_by_driver(symbol.name) && !std::ranges::binary_search(defined, symbol.name);
  });
}

std::string demangle(std::string_view symbol) {
  std::string name{symbol};
  // Without the prefix, a kernel called "f" would be read as the type "float".
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype([](char* text) { std::free(text); })> spelled{
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)};
  return spelled ? spelled.get() : name;
}

std::string list_symbols(const std::vector<std::string>& symbols) {
  constexpr std::size_t most = 20;
  std::vector<std::string> shown;
  for (const std::string& symbol : symbols) {
    if (shown.size() == most) break;
    shown.push_back(quote(demangle(symbol)));
  }
  const std::string text = join(shown, ", ");
  return symbols.size() > most ? fmt::format("{} and {} more", text, symbols.size() - most) : text;
}

}  // namespace kiln
