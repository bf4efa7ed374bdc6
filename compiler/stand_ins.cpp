#include "compiler/stand_ins.hpp"

#include <array>
#include <string_view>

#include "core/base/text.hpp"

namespace kiln {
namespace {

/// `<name>` is `<cuda/std/name>`, seen from namespace std.
constexpr auto from_cccl = std::to_array<std::string_view>(
    {"array",    "atomic",      "bit",        "bitset",   "chrono", "complex",
     "concepts", "expected",    "functional", "iterator", "limits", "mdspan",
     "numbers",  "numeric",     "optional",   "ratio",    "span",   "string_view",
     "tuple",    "type_traits", "utility",    "variant"});

std::string forward_to_cccl(std::string_view name) {
  return fmt::format(
      "#pragma once\n"
      "#include \"kiln_std.h\"\n"
      "#if __has_include(<cuda/std/{0}>)\n"
      "#include <cuda/std/{0}>\n"
      "#else\n"
      "#error this toolkit lacks <cuda/std/{0}>, which a later CCCL has\n"
      "#endif\n",
      name);
}

}  // namespace

std::map<std::string, std::string> stand_in_headers() {
  std::map<std::string, std::string> headers{
#include "stand_ins.inc"
  };
  for (const std::string_view name : from_cccl) headers.emplace(name, forward_to_cccl(name));
  return headers;
}

const BlobDigest& stand_ins_digest() {
  static const BlobDigest digest = [] {
    KeyBuilder listing;
    for (const auto& [name, text] : stand_in_headers()) listing.add(name, text);
    return listing.finish<BlobDigest>();
  }();
  return digest;
}

}  // namespace kiln
