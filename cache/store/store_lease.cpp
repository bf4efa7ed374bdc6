#include "cache/store/store_lease.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "cache/store/data_directory.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/home.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

constexpr int milliseconds_between_renewals = 1000;

Error in_use() {
  return {ErrorCode::busy, "another kilnd is using it"};
}

Error cannot(std::string_view what) {
  return {ErrorCode::internal, fmt::format("{}: {}", what, errno_text())};
}

Descriptor lock_directory(const fs::path& directory) {
  Descriptor lock{::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor{};
}

/// Releases before 0.3.0 take no lease, so only RocksDB's lock file shows that one is running.
Result<void> check_locks(const DataDirectory& directory) {
  ::mkdir(directory.database().c_str(), S_IRWXU);
  const fs::path path = directory.database() / "LOCK";
  const Descriptor file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return cannot("it cannot be written");
  struct flock lock{.l_type = F_WRLCK};
  if (::fcntl(file.get(), F_SETLK, &lock) == 0) return {};
  return errno == EAGAIN || errno == EACCES ? in_use() : cannot("its file system has no locks");
}

std::chrono::seconds time_of(const fs::path& link) {
  struct stat status{};
  ::lstat(link.c_str(), &status);
  return std::chrono::seconds{status.st_mtime};
}

/// `now` is by the file system's clock, as the links' times are.
void remove_dead_leases(const fs::path& owner, std::chrono::seconds now) {
  std::error_code error;
  for (const fs::directory_entry& link : fs::directory_iterator{owner, error}) {
    const bool is_from_here = link.path().stem() == boot_id();
    if (is_from_here ? static_cast<bool>(lock_directory(owner))
                     : std::chrono::abs(now - time_of(link)) > StoreLease::term) {
      ::unlink(link.path().c_str());  // No later lease has that name.
    }
  }
}

}  // namespace

Result<std::unique_ptr<StoreLease>> StoreLease::take(const fs::path& directory,
                                                     std::function<void()> on_loss) {
  const auto refusal = [&](const Error& reason) {
    return Error{reason.code, fmt::format("cannot use the data directory {}: {}",
                                          quote(directory.native()), reason.message)};
  };
  const auto data = KILN_TRY(DataDirectory::claim(directory));
  if (const auto locks = check_locks(data); !locks) return refusal(locks.error());

  std::string draft = directory / "owner.XXXXXX";
  if (!::mkdtemp(draft.data())) return refusal(cannot("it cannot be written"));
  const fs::path token = boot_id() + fs::path{draft}.extension().native();
  const fs::path owner = directory / "owner";
  Descriptor lock = lock_directory(draft);
  Error error;
  if (lock && ::symlink("..", (draft / token).c_str()) == 0) {
    remove_dead_leases(owner, time_of(draft / token));
    if (::rename(draft.c_str(), owner.c_str()) == 0) {
      return std::unique_ptr<StoreLease>{
          new StoreLease{owner / token, std::move(lock), std::move(on_loss)}};
    }
    error = errno == ENOTEMPTY || errno == EEXIST ? in_use() : cannot("it cannot be written");
  } else {
    error = cannot("its file system has no symbolic links");
  }
  std::error_code ignored;
  fs::remove_all(draft, ignored);
  return refusal(error);
}

StoreLease::StoreLease(fs::path link, Descriptor lock, std::function<void()> on_loss)
    : link_{std::move(link)},
      lock_{std::move(lock)},
      on_loss_{std::move(on_loss)},
      renewer_{[this](const std::stop_token& stop) { renew_until(stop); }} {}

StoreLease::~StoreLease() {
  renewer_ = {};
  ::unlink(link_.c_str());
  ::rmdir(link_.parent_path().c_str());
}

void StoreLease::renew_until(const std::stop_token& stop) const {
  // A deletion on this machine is noticed at once, before the next request gets an answer.
  const Descriptor deletions{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  ::inotify_add_watch(deletions.get(), link_.parent_path().c_str(), IN_DELETE | IN_ONESHOT);
  const Descriptor stopped{::eventfd(0, EFD_CLOEXEC)};
  const std::stop_callback wake{stop, [&] { ::eventfd_write(stopped.get(), 1); }};

  std::array events{pollfd{deletions.get(), POLLIN}, pollfd{stopped.get(), POLLIN}};
  while (!stop.stop_requested()) {
    const bool renewed = ::utimensat(AT_FDCWD, link_.c_str(), nullptr, AT_SYMLINK_NOFOLLOW) == 0;
    if (!renewed && (errno == ENOENT || errno == ESTALE)) {
      on_loss_();
      return;
    }
    ::poll(events.data(), events.size(), milliseconds_between_renewals);
    if (events[0].revents != 0) events[0].fd = -1;
  }
}

}  // namespace kiln
