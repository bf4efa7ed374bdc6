#include "service/daemon/resources.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <thread>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

std::string text_of(const fs::path& file) {
  auto text = read_file(file);
  return text ? std::move(*text) : "";
}

/// Empty for "max", "-1" and a missing file, which all mean that there is no limit.
std::optional<std::uint64_t> number_in(std::string_view text, std::size_t word = 0) {
  const auto words = split(trim(text), ' ');
  return word < words.size() ? parse_number<std::uint64_t>(words[word]) : std::nullopt;
}

void apply_limits(const fs::path& group, Resources& resources) {
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    const auto limit = number_in(text_of(group / file));
    resources.memory = std::min(resources.memory, limit.value_or(resources.memory));
  }
  std::string share = text_of(group / "cpu.max");
  if (share.empty()) {
    share = fmt::format("{} {}", trim(text_of(group / "cpu.cfs_quota_us")),
                        text_of(group / "cpu.cfs_period_us"));
  }
  const auto quota = number_in(share, 0);
  const auto period = number_in(share, 1);
  if (quota && period > 0U) {
    const std::uint64_t cores = (*quota + *period - 1) / *period;
    resources.cores = static_cast<unsigned>(std::clamp<std::uint64_t>(cores, 1, resources.cores));
  }
}

std::uint64_t free_memory() {
  constexpr std::string_view key = "MemAvailable:";
  const std::string text = text_of("/proc/meminfo");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key)) return number_in(line.substr(key.size())).value_or(0) << 10U;
  }
  return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
}

}  // namespace

Resources available_resources() {
  cpu_set_t allowed;
  const unsigned cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? CPU_COUNT(&allowed)
                             : std::thread::hardware_concurrency();
  return within_cgroups({std::max(cores, 1U), free_memory()}, "/");
}

Resources within_cgroups(Resources machine, const fs::path& root) {
  // Lines of ID:CONTROLLERS:PATH. Version 2 names no controller; version 1 has a mount for each.
  const std::string memberships = text_of(root / "proc/self/cgroup");
  for (std::string_view line : split(memberships, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::size_t colon = line.find(':');
    fs::path group = root / "sys/fs/cgroup" / line.substr(0, colon);
    apply_limits(group, machine);
    for (const std::string_view step : split(line.substr(colon + 1), '/')) {
      apply_limits(group /= step, machine);
    }
  }
  return machine;
}

unsigned default_workers(Resources resources) {
  constexpr std::uint64_t for_service = 512 * limits::mib;
  constexpr std::uint64_t for_job = 1024 * limits::mib;
  const std::uint64_t fit = (std::max(resources.memory, for_service) - for_service) / for_job;
  return static_cast<unsigned>(std::clamp<std::uint64_t>(fit, 1, resources.cores));
}

std::size_t make_room_for_connections(std::size_t wanted) {
  constexpr rlim_t for_store_and_workers = 4096;
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) throw_system_error("getrlimit");
  files.rlim_cur = std::clamp(wanted + for_store_and_workers, files.rlim_cur, files.rlim_max);
  if (::setrlimit(RLIMIT_NOFILE, &files) != 0) throw_system_error("setrlimit");
  return std::min(wanted, files.rlim_cur - std::min(files.rlim_cur / 2, for_store_and_workers));
}

}  // namespace kiln
