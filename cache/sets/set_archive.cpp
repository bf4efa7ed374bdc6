#include "cache/sets/set_archive.hpp"

#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "core/compression/compression.hpp"

namespace kiln {
namespace {

constexpr std::string_view magic = "kiln set ";
constexpr unsigned format = 1;
constexpr std::size_t checksum_bytes = 32;
constexpr std::size_t most_packed = limits::request_bytes - limits::mib;
constexpr std::size_t most_unpacked = limits::job_bytes;

Error unreadable(std::string_view reason) {
  return {ErrorCode::bad_input, fmt::format("the file {}", reason)};
}

bool is_valid(const SetArchive::Entry& entry) {
  const Outcome& outcome = entry.output.outcome;
  return !outcome.error && !outcome.handles.empty() &&
         digest_of(outcome.reads) == entry.member.reads &&
         std::ranges::equal(entry.output.products, outcome.handles, is_intact);
}

/// What follows the checksum.
Result<std::string_view> checked_body(std::string_view bytes) {
  const std::size_t line_end = bytes.substr(0, 2 * magic.size()).find('\n');
  const auto version = bytes.starts_with(magic) && line_end != std::string_view::npos
                           ? parse_number<unsigned>(bytes.substr(0, line_end).substr(magic.size()))
                           : std::nullopt;
  if (version.value_or(0) == 0) return unreadable("is not one that `kiln set export` wrote");
  if (*version > format) {
    return Error{ErrorCode::unsupported,
                 fmt::format("a newer Kiln wrote the file in format {}, and this one reads format "
                             "{}; upgrade the service",
                             *version, format)};
  }
  const std::string_view checksum = bytes.substr(line_end + 1, checksum_bytes);
  const std::string_view body = bytes.substr(line_end + 1 + checksum.size());
  if (digest_of(body).view() != checksum) {
    return unreadable(
        "is damaged or cut short: its checksum does not match; copy or export it again");
  }
  return body;
}

}  // namespace

Result<SetArchive> read_archive(std::string_view bytes) {
  const auto body = KILN_TRY(checked_body(bytes));
  const auto parts = decode<std::vector<std::string>>(body);
  if (!parts || parts->empty() || parts->size() > 1 + limits::set_members ||
      !check_set_name(parts->front())) {
    return unreadable("has a malformed table of contents");
  }

  SetArchive archive{parts->front()};
  std::size_t room = most_unpacked;
  for (const std::string& frame : std::span{*parts}.subspan(1)) {
    const auto encoded = decompress(frame, room);
    auto entry = encoded ? decode<SetArchive::Entry>(*encoded) : std::nullopt;
    if (!entry || !is_valid(*entry)) {
      return unreadable(fmt::format("has a malformed result, or unpacks to more than {} MiB",
                                    most_unpacked / limits::mib));
    }
    room -= encoded->size();
    archive.entries.push_back(*std::move(entry));
  }
  return archive;
}

Result<void> ArchiveWriter::add(const SetArchive::Entry& entry) {
  const std::string encoded = encode(entry);
  unpacked_bytes_ += encoded.size();
  packed_bytes_ += parts_.emplace_back(compress(encoded)).size();
  if (packed_bytes_ <= most_packed && unpacked_bytes_ <= most_unpacked) return {};
  return Error{ErrorCode::too_large,
               fmt::format("an export holds at most {} MiB, or {} MiB unpacked; use several sets",
                           most_packed / limits::mib, most_unpacked / limits::mib)};
}

std::string ArchiveWriter::finish() const {
  const std::string body = encode(parts_);
  return fmt::format("{}{}\n{}{}", magic, format, digest_of(body).view(), body);
}

}  // namespace kiln
