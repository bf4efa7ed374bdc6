#include "service/worker/child.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "service/worker/sandbox.hpp"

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

void confine(const ChildSetup& setup) {
  raise_oom_score();
  const JobLimits& limits = setup.limits;
  limit(RLIMIT_DATA, setup.memory.data_bytes() + limits.memory_bytes);
  limit(RLIMIT_STACK, limits.memory_bytes);
  limit(RLIMIT_FSIZE, limits.memory_bytes);  // Its files are in memory.
  limit(RLIMIT_CPU, limits.cpu_seconds);
  limit(RLIMIT_CORE, 0);
  if (const auto gaps = enter_sandbox(); gaps.size() > setup.sandbox_gaps) {
    throw std::runtime_error{join(gaps, "; ")};
  }
}

JobReply run_job(const Toolkit& toolkit, Message message, const MessageSocket& service) {
  const Job job = decode<Job>(std::exchange(message.bytes, {})).value();
  const auto ask_service = [&](const BlobDigest& digest) {
    auto answer = service.send(encode(Progress{digest})) ? service.receive() : std::nullopt;
    if (!answer) ::_exit(EXIT_FAILURE);  // No exception may pass through NVRTC.
    return std::move(answer->bytes);
  };
  message.descriptors.resize(1);
  return toolkit.run(job, ask_service, std::move(message.descriptors[0]));
}

}  // namespace

void run_child(const ChildSetup& setup, const MessageSocket& service) try {
  confine(setup);
  setup.memory.prefault([&] { return service.is_readable(); });

  if (auto message = service.receive()) {
    service.send(encode(Progress{run_job(setup.toolkit, *std::move(message), service)}));
  }
  ::_exit(EXIT_SUCCESS);
} catch (const std::exception& error) {
  std::fprintf(stderr, "kiln-worker: %s\n", error.what());
  ::_exit(EXIT_FAILURE);
}

}  // namespace kiln::worker
