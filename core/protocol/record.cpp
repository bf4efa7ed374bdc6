#include "core/protocol/record.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"

namespace kiln {

constexpr std::array<std::string_view, 8> kind_names{"cubin",  "ptx",     "ltoir",   "fatbin",
                                                     "object", "library", "optixir", "files"};

std::string_view name_of(Kind kind) {
  const auto index = static_cast<std::size_t>(kind);
  return index < kind_names.size() ? kind_names[index] : std::string_view{};
}

Result<Kind> parse_kind(std::string_view name) {
  const auto found = std::ranges::find(kind_names, lower_case(name));
  if (found != kind_names.end()) return static_cast<Kind>(found - kind_names.begin());
  return Error{
      ErrorCode::bad_option,
      fmt::format("{} is not a kind of output; choose cubin, ptx, ltoir or fatbin", quote(name))};
}

Handle handle_of(const Record& record) {
  return {sha256(encode(record))};
}

bool is_intact(const Product& product, const Handle& handle) {
  return handle_of(product.record) == handle && digest_of(product.bytes) == product.record.blob;
}

Artifact to_artifact(const Record& record) {
  return {.handle = handle_of(record),
          .kind = record.kind,
          .arch = record.arch,
          .toolkit = record.toolkit,
          .kernels = record.kernels,
          .names = record.names,
          .unresolved = record.unresolved};
}

}  // namespace kiln
