// Runs one harness under libFuzzer: kiln-fuzz --harness=NAME [LIBFUZZER'S FLAGS] CORPUS|FILE
// With no harness it lists their names.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>

#include "tests/fuzz/harness.hpp"

namespace {

const kiln::fuzz::Harness* chosen = nullptr;

void plant_seeds(const std::filesystem::path& corpus) {
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    std::ofstream{corpus / fmt::format("seed-{}", ++number), std::ios::binary} << seed;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::span arguments{*values, static_cast<std::size_t>(*count)};
  for (const auto* harness : kiln::fuzz::all_harnesses) {
    if (kiln::contains(arguments, fmt::format("--harness={}", harness->name))) chosen = harness;
  }
  if (!chosen) {
    for (const auto* harness : kiln::fuzz::all_harnesses) std::cout << harness->name << '\n';
    std::exit(arguments.size() == 1 ? 0 : 2);
  }
  if (std::filesystem::is_directory(arguments.back())) plant_seeds(arguments.back());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen->feed({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
