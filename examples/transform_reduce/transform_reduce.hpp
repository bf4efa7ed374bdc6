#pragma once

// A small library: reduces `transform(x)` over an array, with the block size that is fastest here.

#include <chrono>
#include <cstdio>
#include <kiln/client.hpp>
#include <memory>

#include "device_array.hpp"
#include "device_headers.hpp"
#include "gpu_timer.hpp"

namespace example {

/// Both kernels, compiled for one block size.
struct Candidate {
  int threads = 0;
  std::vector<std::string> names;
  kiln::Handle handle;
};

/// Compiles the block sizes in parallel, and gives those that were ready within a minute.
template <class In, class Out>
std::vector<Candidate> compile_candidates(const kiln::Client& client,
                                          const kiln::Headers& users_headers) {
  kiln::CallOptions options;
  options.deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  const kiln::Client hurried = client.with(options);

  kiln::CompileRequest request;
  request.source = "#include \"kernels.cuh\"\n";
  request.headers = users_headers.over(device_headers());

  std::vector<std::pair<Candidate, std::future<kiln::Result<kiln::Artifact>>>> pending;
  for (const int threads : {128, 256, 512, 1024}) {
    request.names = {kiln::instantiate("reduce_input", kiln::type<In>, kiln::type<Out>, threads),
                     kiln::instantiate("reduce_parts", kiln::type<Out>, threads)};
    pending.emplace_back(Candidate{threads, request.names, {}}, hurried.compile_async(request));
  }

  std::vector<Candidate> ready;
  for (auto& [candidate, future] : pending) {
    const auto compiled = future.get();
    const bool late = !compiled && compiled.error().code == kiln::ErrorCode::timed_out;
    const bool last_chance = ready.empty() && &future == &pending.back().second;
    if (late && !last_chance) continue;
    candidate.handle = compiled.value().handle;
    ready.push_back(candidate);
  }
  return ready;
}

/// A candidate that is loaded on the calling thread's GPU.
template <class In, class Out>
class TransformReduce {
 public:
  TransformReduce(const kiln::Library& library, const Candidate& candidate, Out identity)
      : first_{library.kernel(candidate.names[0]).value()},
        second_{library.kernel(candidate.names[1])
                    .value()
                    .with(kiln::LaunchAttributes{}.programmatic_dependent_launch())},
        threads_{candidate.threads},
        blocks_{first_.occupancy(threads_).value().blocks_per_gpu},
        identity_{identity},
        parts_{std::vector<Out>(blocks_)} {}

  /// Queues both stages in the default stream. The pointers are the device's.
  void operator()(const In* in, std::size_t count, Out* result) const {
    first_.launch({blocks_, threads_}, in, count, identity_, parts_.data()).value();
    second_.launch({1, threads_}, parts_.data(), blocks_, identity_, result).value();
  }

  const kiln::Kernel& first_stage() const { return first_; }

 private:
  kiln::Kernel first_;
  kiln::Kernel second_;
  int threads_;
  int blocks_;
  Out identity_;
  DeviceArray<Out> parts_;
};

/// Times each candidate on a sample, keeps the fastest, and unloads the others.
template <class In, class Out>
std::unique_ptr<TransformReduce<In, Out>> tune(const kiln::Client& client,
                                               const std::vector<Candidate>& candidates,
                                               Out identity, const In* sample, std::size_t count) {
  const DeviceArray<Out> result{{identity}};
  std::unique_ptr<TransformReduce<In, Out>> best;
  kiln::Handle best_handle;
  double best_time = 0;
  for (const Candidate& candidate : candidates) {
    auto reduce = std::make_unique<TransformReduce<In, Out>>(client.load(candidate.handle).value(),
                                                             candidate, identity);
    const double time = microseconds_on_gpu([&] { (*reduce)(sample, count, result.data()); });
    const kiln::Kernel& kernel = reduce->first_stage();
    std::printf("  %s: %d registers, %.0f%% occupancy, %.1f us\n", candidate.names[0].c_str(),
                kernel.resources().value().registers,
                100 * kernel.occupancy(candidate.threads).value().fraction, time);
    if (best && best_time <= time) continue;
    best = std::move(reduce);
    best_handle = candidate.handle;
    best_time = time;
  }
  for (const Candidate& candidate : candidates) {
    if (candidate.handle != best_handle) client.unload(candidate.handle);
  }
  return best;
}

}  // namespace example
