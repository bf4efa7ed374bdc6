#include "client/headers/digest_memo.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/home.hpp"

namespace kiln {
namespace {

struct Slot {
  BlobDigest digest;
  BlobDigest checksum;  ///< Of the version and the digest. It also tells a bucket's slots apart.
  std::uint64_t inode = 0;
};

using Bucket = std::array<Slot, 7>;
constexpr std::size_t bucket_bytes = 512;
constexpr std::size_t buckets = 16'384;
static_assert(sizeof(Bucket) <= bucket_bytes);

off_t place_of(const Stamp& stamp) {
  // Neighbours in a directory have neighbouring numbers, and so share a page.
  return static_cast<off_t>((stamp.inode.first * 8191 + stamp.inode.second) % buckets *
                            bucket_bytes);
}

Bucket read_bucket(const Descriptor& file, const Stamp& stamp) {
  Bucket bucket{};
  std::ignore = ::pread(file.get(), &bucket, sizeof bucket, place_of(stamp));
  return bucket;
}

BlobDigest checksum_of(std::string_view version, const BlobDigest& digest) {
  return digest_of(fmt::format("{} {}", version, digest.view()));
}

/// A name that no other mount has had or will have. Empty before Linux 6.8.
std::optional<std::string> mount_of(const std::string& path) {
  constexpr unsigned unique_mount_id = 0x4000;  // STATX_MNT_ID_UNIQUE
  struct statx status{};
  if (::statx(AT_FDCWD, path.c_str(), 0, unique_mount_id, &status) != 0 ||
      (status.stx_mask & unique_mount_id) == 0) {
    return std::nullopt;
  }
  // `stx_mnt_id`, which older headers do not name.
  const auto words = std::bit_cast<std::array<std::uint64_t, 32>>(status);
  return fmt::format("{} {}", boot_id(), words[0x90 / sizeof words[0]]);
}

}  // namespace

DigestMemo::DigestMemo(const std::string& path)
    : file_{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR)} {}

std::optional<std::string> DigestMemo::version_of(const std::string& path,
                                                  const Stamp& stamp) const {
  const auto& [device, inode] = stamp.inode;
  std::string version =
      fmt::format("{} {} {} {} {}", device, inode, stamp.size, stamp.modified, stamp.changed);
  // An image's builder makes up its times, in whole seconds, so two images can have one stamp for
  // different files.
  if (stamp.changed % 1'000'000'000 != 0) return version;
  const std::scoped_lock lock{mutex_};
  const auto [mount, is_new] = mounts_.try_emplace(device);
  if (is_new) mount->second = mount_of(path);
  if (!mount->second) return std::nullopt;
  return fmt::format("{} {}", version, *mount->second);
}

std::optional<BlobDigest> DigestMemo::recall(const Stamp& stamp, std::string_view version) const {
  for (const auto& [digest, checksum, inode] : read_bucket(file_, stamp)) {
    if (inode == stamp.inode.second && checksum == checksum_of(version, digest)) return digest;
  }
  return std::nullopt;
}

void DigestMemo::remember(const Stamp& stamp, std::string_view version,
                          const BlobDigest& digest) const {
  if (!may_write_file_of(buckets * bucket_bytes)) return;
  Bucket bucket = read_bucket(file_, stamp);
  // The newest goes first. It pushes out its file's earlier version, or else the oldest.
  auto* const last =
      std::ranges::find(bucket.begin(), bucket.end() - 1, stamp.inode.second, &Slot::inode);
  std::shift_right(bucket.begin(), last + 1, 1);
  bucket.front() = {digest, checksum_of(version, digest), stamp.inode.second};
  std::ignore = ::pwrite(file_.get(), &bucket, sizeof bucket, place_of(stamp));
}

Result<BlobDigest> DigestMemo::digest_of_file(const std::string& path, const Stamp& stamp) const {
  const auto version = version_of(path, stamp);
  if (const auto known = version ? recall(stamp, *version) : std::nullopt) return *known;
  const bool was_settled = stamp.is_settled();
  const auto [opened, bytes] = KILN_TRY(read_with_stamp(path, limits::blob_bytes));
  if (opened != stamp || Stamp::of(path) != stamp) {
    return Error{ErrorCode::bad_input, quote(path) + " is being changed"};
  }
  const BlobDigest digest = digest_of(bytes);
  if (was_settled && version) remember(stamp, *version, digest);
  return digest;
}

}  // namespace kiln
