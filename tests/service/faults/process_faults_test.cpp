#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/process_tree.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

pid_t template_of(const Service& service) {
  const std::vector<pid_t> children = children_of(service.pid());
  REQUIRE(children.size() == 1);
  return children.front();
}

/// A child that waits for its job uses next to no time.
pid_t busy_worker_of(const Service& service) {
  pid_t busy = 0;
  REQUIRE(eventually([&] {
    for (const pid_t child : children_of(template_of(service))) {
      if (state_of(child).value_or(ProcessState{}).cpu_ticks >= 25) busy = child;
    }
    return busy != 0;
  }));
  return busy;
}

bool all_end(const std::vector<pid_t>& processes) {
  return eventually([&] {
    return std::ranges::none_of(processes, [](pid_t each) { return state_of(each).has_value(); });
  });
}

void kill_template(const Service& service) {
  const std::vector<pid_t> workers = descendants_of(service.pid());
  ::kill(template_of(service), SIGKILL);
  CHECK(all_end(workers));
}

/// A toolkit of links to the build's own, but with a copy of NVRTC that a test may overwrite.
fs::path lay_out_toolkit(const fs::path& original, const fs::path& directory) {
  fs::path nvrtc;
  fs::create_directories(directory / "lib");
  fs::create_directory_symlink(original / "include", directory / "include");
  for (const auto& entry : fs::directory_iterator{original / "lib"}) {
    const fs::path place = directory / "lib" / entry.path().filename();
    if (!entry.path().filename().native().starts_with("libnvrtc.so")) {
      fs::create_symlink(entry, place);
    } else if (nvrtc.empty()) {
      nvrtc = directory / "lib/libnvrtc.so.13";
      fs::copy_file(entry, nvrtc);
    }
  }
  return nvrtc;
}

}  // namespace

TEST_CASE("After kill -9 under load, every answer is still there and no worker is", "[faults]") {
  Service service;
  const MarkedKernels kernels;
  std::mt19937 random{8};
  std::atomic<unsigned> next = 0;
  std::mutex mutex;
  std::map<unsigned, Handle> answers;
  const auto answered = [&] {
    const std::scoped_lock lock{mutex};
    return answers.size();
  };
  const auto compile_until_the_end = [&] {
    const Client client{service.settings()};
    for (unsigned number = next++; const auto artifact = client.compile(kernels.request(number));
         number = next++) {
      const std::scoped_lock lock{mutex};
      answers[number] = artifact->handle;
    }
  };

  for (int round = 0; round < 4; ++round) {
    std::vector<pid_t> workers;
    {
      const std::size_t before = answered();
      const std::array callers{std::jthread{compile_until_the_end},
                               std::jthread{compile_until_the_end},
                               std::jthread{compile_until_the_end}};
      CHECK(eventually([&] { return answered() >= before + 3; }));
      std::this_thread::sleep_for(std::chrono::microseconds{random() % 50'000});
      service.process().signal(SIGSTOP);
      workers = descendants_of(service.pid());
      service.kill();
    }
    CHECK(workers.size() > 1);
    CHECK(all_end(workers));

    service.restart();
    const Client client{service.settings()};
    for (const auto& [number, handle] : answers) {
      CHECK(kernels.fault_in(client, Artifact{handle}, number) == "");
      CHECK(client.compile(kernels.request(number)).value().handle == handle);
    }
    CHECK(service.stat("compiles") == 0);
  }
}

TEST_CASE("A job that never ends does not outlive a killed service", "[faults]") {
  std::future<Result<Artifact>> endless;
  Service service;
  endless = Client{service.settings()}.compile_async(
      {.source = read_case("never_ends.cu"), .options = {"-arch=sm_90"}});
  const pid_t worker = busy_worker_of(service);

  service.kill();

  CHECK(all_end({worker}));
  CHECK(error_of(endless.get()).code == ErrorCode::unreachable);
}

TEST_CASE("A job whose worker or template is killed runs again, unnoticed by its caller",
          "[faults]") {
  const bool kills_template = GENERATE(false, true);
  const Service service;
  auto slow = Client{service.settings()}.compile_async(
      {.source = read_case("slow.cu"), .options = {"-arch=sm_90", "-DN=100"}});
  const pid_t worker = busy_worker_of(service);

  ::kill(kills_template ? template_of(service) : worker, SIGKILL);

  CHECK_FALSE(slow.get().value().kernels.empty());
  CHECK(service.stat("worker_deaths") == 1);
  CHECK(all_end({worker}));
}

TEST_CASE("Idle workers and templates that are killed are replaced", "[faults]") {
  const Service service;
  const MarkedKernels kernels;
  REQUIRE(eventually([&] { return children_of(template_of(service)).size() >= 2; }));

  for (const pid_t spare : children_of(template_of(service))) ::kill(spare, SIGKILL);
  CHECK(kernels.faults(service.settings(), 0, 1) == "");

  kill_template(service);
  CHECK(kernels.faults(service.settings(), 0, 2) == "");
  CHECK(service.stat("compiles") == 2);
}

TEST_CASE("A toolkit that is swapped for another is never mixed with it", "[faults]") {
  const TempDir directory;
  const fs::path current = directory / "cuda";
  fs::create_directory_symlink(source_directory() / ".env/cuda-12.9", current);
  const Service service{{"--toolkit", current}};
  // The compiler's version and that of its headers, as the cubin spells them out.
  const auto versions_in = [&](unsigned number) {
    ClientSettings settings = service.settings();
    settings.retries.reset();
    const Client client{settings};
    const auto artifact = client
                              .compile({.source = fmt::format(R"(#include <cuda/std/version>
      #define TEXT(x) #x
      #define SHOW(x) TEXT(x)
      __device__ char label[] = "<nvrtc " SHOW(__CUDACC_VER_MAJOR__) " cccl " SHOW(CCCL_VERSION) ">";
      __global__ void k(char* out) {{ *out = label[threadIdx.x + {}]; }})",
                                                              number),
                                        .options = {"-arch=sm_90"}})
                              .value();
    const std::string bytes = client.bytes(artifact.handle).value();
    return fmt::format("{}{}", artifact.toolkit, bytes.substr(bytes.find("<nvrtc "), 16));
  };
  REQUIRE(versions_in(0) == "12.9<nvrtc 12 cccl 2");

  fs::remove(current);
  fs::create_directory_symlink(source_directory() / ".env/cuda-13.5", current);
  CHECK(versions_in(1) == "13.5<nvrtc 13 cccl 3");
  CHECK(versions_in(0) == "13.5<nvrtc 13 cccl 3");

  kill_template(service);
  CHECK(versions_in(2) == "13.5<nvrtc 13 cccl 3");
}

TEST_CASE("A library that is overwritten in place is loaded again before the next job",
          "[faults]") {
  const TempDir directory;
  const fs::path nvrtc = lay_out_toolkit(toolkit_directory(), directory.path());
  const Service service{{"--toolkit", directory.path()}};
  const MarkedKernels kernels;
  ClientSettings settings = service.settings();
  settings.retries.reset();
  REQUIRE(kernels.faults(settings, 0, 1) == "");

  // As `cp` does it: what a running process has mapped is gone, its relocations too.
  const std::string bytes = read(nvrtc);
  fs::permissions(nvrtc, fs::perms::owner_write, fs::perm_options::add);
  std::ofstream{nvrtc} << bytes;

  CHECK(kernels.faults(settings, 0, 2) == "");
}

}  // namespace kiln::test
