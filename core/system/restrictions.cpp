#include "core/system/restrictions.hpp"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <functional>
#include <optional>
#include <vector>

#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr std::array job_limits{RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_CPU};

void raise_limit(__rlimit_resource resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  if (::setrlimit(resource, &limit) == 0 || ::getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(resource, &limit);
}

/// The priority and hard limits, which only privileges can raise. For each, more is better.
std::optional<std::vector<rlim_t>> allowances_of(pid_t process) {
  errno = 0;
  const int niceness = ::getpriority(PRIO_PROCESS, process);
  if (errno != 0) return std::nullopt;
  std::vector<rlim_t> allowances{static_cast<rlim_t>(PRIO_MAX - std::max(niceness, 0))};
  for (const __rlimit_resource resource : job_limits) {
    rlimit limit{};
    if (::prlimit(process, resource, nullptr, &limit) != 0) return std::nullopt;
    allowances.push_back(limit.rlim_max);
  }
  return allowances;
}

}  // namespace

void lift_restrictions() {
  cpu_set_t all;  // The kernel leaves out processors that the cgroup does not have.
  std::memset(&all, 0xff, sizeof all);
  ::sched_setaffinity(0, sizeof all, &all);
  ::syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0);

  const sched_param usual{};
  ::sched_setscheduler(0, SCHED_OTHER, &usual);
  ::setpriority(PRIO_PROCESS, 0, 0);
  constexpr int of_process = 1;  // IOPRIO_WHO_PROCESS, which older kernel headers lack.
  ::syscall(SYS_ioprio_set, of_process, 0, 0);

  for (const __rlimit_resource resource : job_limits) raise_limit(resource);
  raise_limit(RLIMIT_NPROC);
  // This limit also sets the size of every thread's stack, so more is not better.
  if (rlimit stack{}; ::getrlimit(RLIMIT_STACK, &stack) == 0) {
    stack.rlim_cur = std::min<rlim_t>(8U << 20U, stack.rlim_max);
    ::setrlimit(RLIMIT_STACK, &stack);
  }
  ::umask(S_IRWXG | S_IRWXO);
}

bool is_more_restricted(pid_t process) {
  const auto theirs = allowances_of(process);
  const auto ours = allowances_of(0);
  return theirs && ours && theirs != ours && std::ranges::equal(*theirs, *ours, std::less_equal{});
}

std::string file_size_advice() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  return fmt::format("; the service may write no file above {} bytes (ulimit -f)", limit.rlim_cur);
}

}  // namespace kiln
