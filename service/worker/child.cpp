#include "service/worker/child.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "service/worker/pch_heap.hpp"
#include "service/worker/sandbox.hpp"

namespace kiln::worker {
namespace {

void confine(const ChildSetup& setup) {
  limit_resources(setup.limits, setup.memory.data_bytes());
  if (const auto gaps = enter_sandbox(); gaps.size() > setup.sandbox_gaps) {
    throw std::runtime_error{join(gaps, "; ")};
  }
}

void prepare(const ChildSetup& setup, const Message& message, const MessageSocket& service) {
  const Preparation preparation = decode<Preparation>(message.bytes).value();
  if (!preparation.has_time) return;
  if (!message.descriptors.empty()) {
    pch_heap().read_ahead(message.descriptors[0].get(), preparation.pch_heap_bytes);
  }
  setup.memory.prefault([&] { return service.is_readable(); });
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
  if (const auto message = service.receive()) prepare(setup, *message, service);
  if (auto message = service.receive()) {
    service.send(encode(Progress{run_job(setup.toolkit, *std::move(message), service)}));
  }
  ::_exit(EXIT_SUCCESS);
} catch (const std::exception& error) {
  std::fprintf(stderr, "kiln-worker: %s\n", error.what());
  ::_exit(EXIT_FAILURE);
}

}  // namespace kiln::worker
