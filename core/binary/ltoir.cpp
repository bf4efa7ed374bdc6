#include "core/binary/ltoir.hpp"

#include "core/base/bytes.hpp"
#include "core/base/codec.hpp"
#include "core/base/digest.hpp"
#include "core/binary/fatbin.hpp"

namespace kiln {
namespace {

constexpr std::string_view container_magic = "\xed\x43\x4e\x7f";
constexpr std::string_view pack_magic = "\x7fKilnLTO";

struct ContainerHeader {
  std::uint32_t magic;
  std::uint8_t major;
  std::uint8_t minor;
  std::array<std::uint8_t, 6> other_versions;
  std::uint16_t fields_offset;
  std::uint16_t level;
  std::uint32_t fields_end;
  std::uint32_t module_offset;
};

struct Field {
  std::uint16_t tag;
  std::uint16_t value;
};

constexpr std::uint16_t tag_architecture = 1;  // A hundred times the compute capability.
constexpr std::uint16_t tag_exact_target = 32;
constexpr std::uint16_t wide_value_follows = 0xffff;

Version release_of(const ContainerHeader& header) {
  constexpr std::size_t first_minor = 64;
  constexpr auto releases = std::to_array<Version>({{12, 9}, {13, 0}, {13, 2}, {13, 3}});
  const std::size_t index = header.minor - first_minor;
  return header.major == 1 && index < releases.size() ? releases[index] : Version{};
}

Error damaged() {
  return {ErrorCode::bad_input, "the LTO-IR is damaged or cut short"};
}

}  // namespace

bool is_ltoir(std::string_view bytes) {
  return bytes.starts_with(container_magic);
}

Result<LtoIrHeader> read_ltoir_header(std::string_view bytes) {
  const auto header = read_at<ContainerHeader>(bytes, 0);
  if (!is_ltoir(bytes) || !header || header->fields_end > header->module_offset ||
      header->module_offset >= bytes.size()) {
    return damaged();
  }
  LtoIrHeader result{.release = release_of(*header)};
  const std::string_view fields = bytes.substr(0, header->fields_end);
  std::size_t at = header->fields_offset;
  while (const auto field = read_at<Field>(fields, at)) {
    if (field->tag == tag_architecture) result.architecture.number = field->value / 10U;
    if (field->tag == tag_exact_target && field->value != 0) {
      result.architecture.reach = Architecture::Reach::exact;
    }
    at += sizeof(Field) + (field->value == wide_value_follows ? sizeof(std::uint32_t) : 0);
  }
  if (result.architecture.number < 10) return damaged();
  return result;
}

bool is_lto_pack(std::string_view bytes) {
  return bytes.starts_with(pack_magic);
}

std::string write_lto_pack(const LtoPack& pack) {
  const std::string body = encode(pack);
  return std::string{pack_magic}.append(digest_of(body).view()).append(body);
}

Result<LtoPack> read_lto_pack(std::string_view bytes) {
  const auto checksum = slice(bytes, pack_magic.size(), sizeof(BlobDigest));
  if (!is_lto_pack(bytes) || !checksum) return damaged();
  const std::string_view body = bytes.substr(pack_magic.size() + checksum->size());
  if (digest_of(body).view() != *checksum) return damaged();
  auto pack = decode<LtoPack>(body);
  if (!pack || pack->modules.empty() || !parse_architecture(pack->arch)) return damaged();
  for (const std::string& module : pack->modules) {
    if (!read_ltoir_header(module) && !read_fatbin(module)) return damaged();
  }
  return std::move(*pack);
}

}  // namespace kiln
