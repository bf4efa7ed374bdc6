#include <atomic>
#include <deque>
#include <filesystem>
#include <future>

#include "core/base/text.hpp"
#include "cub_sum.hpp"
#include "kiln/client.hpp"
#include "peers.hpp"

namespace kiln::probe {
namespace {

/// Above the serials that the caller used to warm the service up.
constexpr std::size_t first_serial = 1000;

/// Checks that the artifact was a miss, and fetches its bytes, since the peer gets bytes too.
void fetch_miss(const Client& client, const Result<Artifact>& artifact) {
  expect(!artifact->cached, "a new kernel was a hit");
  client.bytes(artifact->handle).value();
}

/// Calls `work(source, thread)` once for each source. The threads are numbered from 0.
template <class Work>
void in_parallel(const Arguments& sources, std::size_t threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&](std::size_t thread) {
    for (std::size_t i = next++; i < sources.size(); i = next++) work(sources[i], thread);
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < threads; ++i) {
    others.push_back(std::async(std::launch::async, drain, i));
  }
  drain(0);
  for (auto& other : others) other.get();
}

/// Batches of kernels that nobody has compiled, from the operands of `new-kernels`.
struct NewKernels {
  explicit NewKernels(const Arguments& arguments)
      : toolkit{arguments.at(0)},
        source{read_file(arguments.at(1)).value()},
        rounds{std::stoul(arguments.at(2))},
        batch_size{std::stoul(arguments.at(3))},
        threads{std::stoul(arguments.at(4))},
        options(arguments.begin() + 5, arguments.end()) {}

  /// Times each batch with the peer, and then with Kiln.
  template <class Peer>
  void time_beside(const Peer& by_peer, std::size_t peer_threads) const {
    const Client client;
    const auto by_kiln = [&](const std::string& text, std::size_t) {
      fetch_miss(client, client.compile({.source = text, .options = options}));
    };
    std::size_t serial = first_serial;
    by_peer(numbered(source, serial), 0);
    by_kiln(numbered(source, serial), 0);
    Arguments batch(batch_size);
    for (std::size_t round = 0; round < rounds; ++round) {
      for (std::string& text : batch) text = numbered(source, ++serial);
      time("nvrtc", [&] { in_parallel(batch, peer_threads, by_peer); });
      time("kiln", [&] { in_parallel(batch, threads, by_kiln); });
    }
  }

  std::string toolkit;
  std::string source;
  std::size_t rounds;
  std::size_t batch_size;
  std::size_t threads;
  Arguments options;
};

}  // namespace

void new_kernels(const Arguments& arguments) {
  const NewKernels kernels{arguments};
  const BareNvrtc nvrtc{kernels.toolkit, kernels.options};
  kernels.time_beside([&](const std::string& text, std::size_t) { nvrtc.compile(text); },
                      kernels.threads);
}

void new_kernels_in_pool(const Arguments& arguments) {
  const std::size_t processes = std::stoul(arguments.at(0));
  const std::string& directory = arguments.at(1);
  const NewKernels kernels{{arguments.begin() + 2, arguments.end()}};
  std::deque<NvrtcProcess> pool;
  for (std::size_t i = 0; i < processes; ++i) {
    // NVRTC crashes if processes share a directory of precompiled headers.
    const std::string own = fmt::format("{}/{}", directory, i);
    std::filesystem::create_directory(own);
    Arguments options = kernels.options;
    options.insert(options.end(), {"-pch", "-pch-dir=" + own});
    pool.emplace_back(kernels.toolkit, options);
  }
  // Each process makes its precompiled header, and uses it once, before the clock starts.
  for (const NvrtcProcess& process : pool) {
    for (const std::size_t serial : {0U, 1U}) process.compile(numbered(kernels.source, serial));
  }
  kernels.time_beside([&](const std::string& text, std::size_t i) { pool[i].compile(text); },
                      processes);
}

void new_functions(const Arguments& arguments) {
  const std::string arch = "-arch=sm_90";
  const Arguments options{arch};
  const Arguments names{"sum<256>"};
  const std::string function = "__device__ float transform(float x) { return x * x + SERIAL; }";
  const BareNvrtc nvrtc{arguments.at(0), options};
  const BareNvrtc nvrtc_lto{arguments.at(0), {arch, "-dlto"}};
  const BareNvJitLink nvjitlink{arguments.at(0)};
  const Client client;
  const auto kernel = client.compile(
      {.source = example::cub_sum, .names = names, .options = options, .emit = Kind::ltoir});
  const std::string bare_kernel = nvrtc_lto.compile(example::cub_sum, names);
  const auto link_bare = [&](const std::string& text) {
    nvjitlink.link(bare_kernel, nvrtc_lto.compile(text), arch);
  };

  link_bare(numbered(function, 0));
  nvrtc.compile(example::cub_sum + numbered(function, 0), names);
  for (std::size_t round = 0; round < std::stoul(arguments.at(1)); ++round) {
    const std::string text = numbered(function, first_serial + round);
    time("nvjitlink", [&] { link_bare(text); });
    time("nvrtc", [&] { nvrtc.compile(example::cub_sum + text, names); });
    time("kiln", [&] {
      const auto part = client.compile({.source = text, .options = options, .emit = Kind::ltoir});
      fetch_miss(client, client.link({.inputs = {*kernel, *part}, .options = options}));
    });
  }
}

}  // namespace kiln::probe
