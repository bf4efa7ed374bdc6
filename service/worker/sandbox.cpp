#include "service/worker/sandbox.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "core/base/files.hpp"

namespace kiln::worker {
namespace {

/// Root could otherwise lift its own hard limits.
void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  ::syscall(SYS_capset, &header, none.data());
}

/// `landlock_ruleset_attr` as of ABI 6. An older kernel accepts it if the newer fields are zero.
struct Ruleset {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

/// Every right that a version of Landlock knows. With no rule added, all of them are denied.
constexpr Ruleset all_rights(long abi) {
  unsigned file_rights = 13;
  if (abi >= 2) ++file_rights;  // Refer.
  if (abi >= 3) ++file_rights;  // Truncate.
  if (abi >= 5) ++file_rights;  // Device ioctl.
  return {.files = (std::uint64_t{1} << file_rights) - 1,
          .network = abi >= 4 ? 0b11U : 0U,  // TCP bind and connect.
          .scopes = abi >= 6 ? 0b11U : 0U};  // Abstract sockets and signals.
}

bool apply_landlock() {
  const long abi =
      ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (abi < 1) return false;
  const Ruleset rights = all_rights(abi);
  const Descriptor ruleset{
      static_cast<int>(::syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0))};
  return ruleset && ::syscall(SYS_landlock_restrict_self, ruleset.get(), 0) == 0;
}

// clang-format off
constexpr auto always_allowed = std::to_array<int>({
    // Memory.
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(mprotect),
    SCMP_SYS(madvise), SCMP_SYS(memfd_create),
    // Descriptors that are open already.
    SCMP_SYS(read), SCMP_SYS(readv), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(writev),
    SCMP_SYS(pwrite64), SCMP_SYS(lseek), SCMP_SYS(fstat), SCMP_SYS(ftruncate), SCMP_SYS(close),
    SCMP_SYS(dup), SCMP_SYS(dup2), SCMP_SYS(dup3), SCMP_SYS(poll), SCMP_SYS(ppoll),
    SCMP_SYS(sendmsg), SCMP_SYS(recvmsg),
    // Threads, for split compiles.
    SCMP_SYS(futex), SCMP_SYS(set_robust_list), SCMP_SYS(rseq), SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity), SCMP_SYS(gettid), SCMP_SYS(exit),
    // The process itself.
    SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
    SCMP_SYS(restart_syscall), SCMP_SYS(getpid), SCMP_SYS(getrlimit), SCMP_SYS(setrlimit),
    SCMP_SYS(getrusage), SCMP_SYS(times), SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep),
    SCMP_SYS(gettimeofday), SCMP_SYS(getrandom), SCMP_SYS(sysinfo), SCMP_SYS(uname),
    SCMP_SYS(exit_group),
});
// clang-format on

bool apply_seccomp() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter{
      ::seccomp_init(SCMP_ACT_ERRNO(EACCES)), &seccomp_release};
  if (!filter) return false;

  bool complete = true;
  const auto add = [&](std::uint32_t action, int call, std::initializer_list<scmp_arg_cmp> when) {
    const auto count = static_cast<unsigned>(when.size());
    complete &= ::seccomp_rule_add_array(filter.get(), action, call, count, when.begin()) == 0;
  };
  const auto allow_if_equal = [&](int call, unsigned argument, scmp_datum_t value) {
    add(SCMP_ACT_ALLOW, call, {{argument, SCMP_CMP_EQ, value, 0}});
  };
  const auto allow_if_set = [&](int call, unsigned argument, scmp_datum_t flag) {
    add(SCMP_ACT_ALLOW, call, {{argument, SCMP_CMP_MASKED_EQ, flag, flag}});
  };

  for (const int call : always_allowed) add(SCMP_ACT_ALLOW, call, {});
  allow_if_set(SCMP_SYS(clone), 0, CLONE_THREAD);
  add(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), {});     // A filter cannot read its flags.
  allow_if_set(SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH);  // How some glibcs spell fstat.
  allow_if_equal(SCMP_SYS(tgkill), 0, ::getpid());       // abort()
  allow_if_equal(SCMP_SYS(prlimit64), 0, 0);
  for (const int command : {F_GETFD, F_SETFD, F_GETFL, F_GET_SEALS, F_DUPFD, F_DUPFD_CLOEXEC}) {
    allow_if_equal(SCMP_SYS(fcntl), 1, command);
  }
  return complete && ::seccomp_load(filter.get()) == 0;
}

}  // namespace

std::vector<std::string> enter_sandbox() {
  drop_capabilities();
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  std::vector<std::string> gaps;
  if (!apply_landlock()) gaps.push_back("Landlock is not available: " + errno_text());
  if (!apply_seccomp()) gaps.push_back("seccomp is not available: " + errno_text());
  return gaps;
}

}  // namespace kiln::worker
