#include "core/binary/fatbin.hpp"

#include <ar.h>

#include <array>

#include "core/base/bytes.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/elf.hpp"

namespace kiln {
namespace {

constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;  // 0 if the payload is not compressed.
  std::array<std::uint32_t, 2> unused;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
};

constexpr std::size_t plain_size_offset = 56;  // In the header of a compressed entry.

constexpr std::uint64_t flag_zstd = 0x8000;
constexpr std::uint64_t flag_exact_target = 0x100000;
constexpr std::uint64_t flag_family_target = 0x200000;

Error damaged(std::string_view what) {
  return {ErrorCode::bad_input, fmt::format("the {} is damaged or cut short", what)};
}

std::optional<Kind> kind_of(const EntryHeader& header) {
  if (header.kind == 1) return Kind::ptx;
  if (header.kind == 2) return Kind::cubin;
  if (header.kind == 8) return Kind::ltoir;
  return std::nullopt;
}

Architecture architecture_of(const EntryHeader& header) {
  Architecture architecture{.number = header.architecture};
  if (header.flags & flag_exact_target) architecture.reach = Architecture::Reach::exact;
  if (header.flags & flag_family_target) architecture.reach = Architecture::Reach::family;
  if (kind_of(header) == Kind::ptx) architecture.code = Architecture::Code::ptx;
  return architecture;
}

/// `bytes` start with the header.
FatbinEntry entry_of(const EntryHeader& header, std::string_view bytes, std::string_view payload) {
  using enum CompressedCode::Codec;
  const CodeForm form{kind_of(header).value(), architecture_of(header)};
  if (header.compressed_size == 0) return {form, payload};
  return {.form = form,
          .compressed = CompressedCode{
              header.flags & flag_zstd ? zstd : lz4, payload.substr(0, header.compressed_size),
              read_at<std::uint64_t>(bytes, plain_size_offset).value_or(0)}};
}

/// A long name is "/" and an offset into the table of names. Either kind ends in a slash.
std::string_view member_name(std::string_view field, std::string_view long_names) {
  constexpr std::size_t longest = 255;
  field = trim(field);
  const auto offset =
      field.starts_with('/') ? parse_number<std::size_t>(field.substr(1)) : std::nullopt;
  if (offset && *offset < long_names.size()) field = long_names.substr(*offset, longest);
  return field.substr(0, field.find('/'));
}

}  // namespace

bool is_fatbin(std::string_view bytes) {
  return bytes.starts_with(fatbin_magic);
}

Result<Fatbin> read_fatbin(std::string_view bytes) {
  const auto header = read_at<FatbinHeader>(bytes, 0);
  if (!is_fatbin(bytes) || !header || header->header_size < sizeof(FatbinHeader)) {
    return damaged("fatbin");
  }
  auto rest = slice(bytes, header->header_size, header->entries_size);
  if (!rest) return damaged("fatbin");

  Fatbin fatbin{.bytes = bytes.substr(0, header->header_size + rest->size())};
  while (!rest->empty()) {
    const auto entry = read_at<EntryHeader>(*rest, 0);
    if (!entry || entry->header_size < sizeof(EntryHeader)) return damaged("fatbin");
    const auto payload = slice(*rest, entry->header_size, entry->payload_size);
    if (!payload || entry->compressed_size > payload->size()) return damaged("fatbin");
    if (kind_of(*entry)) fatbin.entries.push_back(entry_of(*entry, *rest, *payload));
    rest->remove_prefix(entry->header_size + payload->size());
  }
  return fatbin;
}

Result<HostObject> read_host_object(std::string_view bytes) {
  const auto file = KILN_TRY(read_elf(bytes));
  if (!file.relocatable) {
    return Error{ErrorCode::bad_input, "this is a host program or shared library, not an object"};
  }
  HostObject object{.bytes = bytes, .has_finished_code = !file.section(".nv_fatbin").empty()};
  // An object that `ld -r` made holds several fatbins, with padding between.
  std::string_view rest = file.section("__nv_relfatbin");
  while (rest.find_first_not_of('\0') != std::string_view::npos) {
    rest.remove_prefix(rest.find_first_not_of('\0'));
    auto fatbin = KILN_TRY(read_fatbin(rest));
    rest.remove_prefix(fatbin.bytes.size());
    object.fatbins.push_back(std::move(fatbin));
  }
  return object;
}

bool is_static_library(std::string_view bytes) {
  return bytes.starts_with(ARMAG);
}

Result<std::vector<HostObject>> read_static_library(std::string_view bytes) {
  if (!is_static_library(bytes)) return damaged("static library");
  std::vector<HostObject> objects;
  std::string_view long_names;
  for (std::size_t at = SARMAG; at < bytes.size();) {
    const auto header = read_at<ar_hdr>(bytes, at);
    if (!header || std::string_view{header->ar_fmag, sizeof header->ar_fmag} != ARFMAG) {
      return damaged("static library");
    }
    const auto size = parse_number<std::size_t>(trim({header->ar_size, sizeof header->ar_size}));
    const auto member = size ? slice(bytes, at + sizeof(ar_hdr), *size) : std::nullopt;
    if (!member) return damaged("static library");

    const std::string_view name = bytes.substr(at, sizeof header->ar_name);
    if (name.starts_with("// ")) long_names = *member;
    if (is_elf(*member)) {
      auto object = KILN_TRY(read_host_object(*member));
      object.name = member_name(name, long_names);
      objects.push_back(std::move(object));
    }
    at += sizeof(ar_hdr) + member->size() + member->size() % 2;
  }
  return objects;
}

}  // namespace kiln
