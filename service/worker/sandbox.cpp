#include "service/worker/sandbox.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <memory>

#include "core/base/files.hpp"
#include "core/system/system_calls.hpp"

namespace kiln::worker {
namespace {

/// NVRTC raises soft limits, so only hard ones hold.
void limit(decltype(RLIMIT_DATA) resource, rlim_t most) {
  rlimit now{};
  ::getrlimit(resource, &now);
  const rlim_t hard = std::min(most, now.rlim_max);
  const rlimit lowered{std::min(hard, now.rlim_cur), hard};
  if (::setrlimit(resource, &lowered) != 0) throw_system_error("setrlimit");
}

/// When memory runs out, the kernel then kills a job and not the service. Where /proc cannot be
/// written, the job runs all the same.
void raise_oom_score() {
  const Descriptor score{::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)};
  write_all(score.get(), "1000");
}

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
  constexpr unsigned ask_version = 1;  // LANDLOCK_CREATE_RULESET_VERSION
  const long abi = ::syscall(system_call::landlock_create_ruleset, nullptr, 0, ask_version);
  if (abi < 1) return false;
  const Ruleset rights = all_rights(abi);
  const Descriptor ruleset{
      static_cast<int>(::syscall(system_call::landlock_create_ruleset, &rights, sizeof rights, 0))};
  return ruleset && ::syscall(system_call::landlock_restrict_self, ruleset.get(), 0) == 0;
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
    SCMP_SYS(sched_get_priority_min), SCMP_SYS(sched_get_priority_max),
    // The process itself.
    SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
    SCMP_SYS(restart_syscall), SCMP_SYS(getrlimit), SCMP_SYS(setrlimit),
    SCMP_SYS(getrusage), SCMP_SYS(times), SCMP_SYS(clock_gettime), SCMP_SYS(clock_nanosleep),
    SCMP_SYS(gettimeofday), SCMP_SYS(getrandom), SCMP_SYS(sysinfo), SCMP_SYS(uname),
});
// clang-format on
static_assert(std::ranges::min(always_allowed) >= 0, "the headers lack the number of a call");

bool apply_seccomp(OtherCalls other_calls) {
  const bool traps = other_calls == OtherCalls::trap;
  const std::unique_ptr<void, decltype(&seccomp_release)> filter{
      ::seccomp_init(traps ? SCMP_ACT_TRAP : SCMP_ACT_ERRNO(EACCES)), &seccomp_release};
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
  add(SCMP_ACT_ERRNO(ENOSYS), system_call::clone3, {});  // A filter cannot read its flags.
  allow_if_equal(SCMP_SYS(tgkill), 0, ::getpid());       // abort()
  allow_if_equal(SCMP_SYS(prlimit64), 0, 0);
  for (const int command : {F_GETFD, F_SETFD, F_GETFL, F_GET_SEALS, F_DUPFD, F_DUPFD_CLOEXEC}) {
    allow_if_equal(SCMP_SYS(fcntl), 1, command);
  }
  if (traps) {
    add(SCMP_ACT_ALLOW, SCMP_SYS(rt_sigaction), {{0, SCMP_CMP_NE, SIGSYS, 0}});
    add(SCMP_ACT_ERRNO(0), SCMP_SYS(rt_sigaction), {{0, SCMP_CMP_EQ, SIGSYS, 0}});
  } else {
    for (const int call : {SCMP_SYS(rt_sigaction), SCMP_SYS(getpid), SCMP_SYS(exit_group)}) {
      add(SCMP_ACT_ALLOW, call, {});
    }
    allow_if_set(SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH);  // How some glibcs spell fstat.
  }
  return complete && ::seccomp_load(filter.get()) == 0;
}

}  // namespace

void limit_resources(const JobLimits& limits, std::uint64_t held_bytes) {
  raise_oom_score();
  limit(RLIMIT_DATA, held_bytes + limits.memory_bytes);
  limit(RLIMIT_STACK, limits.memory_bytes);
  limit(RLIMIT_FSIZE, limits.memory_bytes);  // Its files are in memory.
  limit(RLIMIT_CPU, limits.cpu_seconds);
  limit(RLIMIT_CORE, 0);
}

std::vector<std::string> enter_sandbox(OtherCalls other_calls) {
  drop_capabilities();
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  std::vector<std::string> gaps;
  if (!apply_landlock()) gaps.push_back("Landlock is not available: " + errno_text());
  if (!apply_seccomp(other_calls)) gaps.push_back("seccomp is not available: " + errno_text());
  return gaps;
}

}  // namespace kiln::worker
