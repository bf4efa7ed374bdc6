// Kiln from end to end, on a service of its own with an empty cache.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <kiln/client.hpp>

#include "cub_sum.hpp"
#include "device_array.hpp"

namespace {

namespace fs = std::filesystem;

void expect(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error{otherwise};
}

/// A private service in a temporary directory, driven by the `kiln` command beside this program.
class ScratchService {
 public:
  ScratchService() : home_{fs::temp_directory_path() / "kiln-demo-XXXXXX"} {
    expect(::mkdtemp(home_.data()) != nullptr, "cannot make a temporary directory");
    ::setenv("KILN_HOME", home_.c_str(), 1);
    ::setenv("DEMO_KILN", fs::read_symlink("/proc/self/exe").replace_filename("kiln").c_str(), 1);
    ::unsetenv("KILN_SERVER");
  }
  ~ScratchService() {
    if (running_) command("stop");
    std::error_code ignored;
    fs::remove_all(home_, ignored);
  }

  void start() {
    running_ = command("stats");  // Any request starts the private service.
    expect(running_, "the service did not start");
  }
  void stop() {
    running_ = !command("stop");
    expect(!running_, "the service did not stop");
  }

 private:
  static bool command(const std::string& name) {
    // NOLINTNEXTLINE(bugprone-command-processor): the shell gets the path through a variable.
    return std::system((R"("$DEMO_KILN" )" + name + " >/dev/null").c_str()) == 0;
  }

  std::string home_;
  bool running_ = false;
};

/// Prints each step with the time since the one before.
class Steps {
 public:
  void done(const char* step, const std::string& remark = "") {
    const std::chrono::duration<double, std::milli> took = Clock::now() - start_;
    std::printf("%-38s %9.2f ms  %s\n", step, took.count(), remark.c_str());
    std::fflush(stdout);
    start_ = Clock::now();
  }

  kiln::Artifact done(const char* step, const kiln::Result<kiln::Artifact>& result) {
    const kiln::Artifact& artifact = result.value();
    done(step, std::string{artifact.cached ? "hit   " : "miss  "} + artifact.arch + ' ' +
                   std::string{name_of(artifact.kind)});
    return artifact;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Built {
  kiln::Handle handle;
  bool all_hits;
};

Built build(const kiln::Client& client, Steps& steps) {
  const auto kernel = steps.done(
      "compile a CUB kernel to LTO-IR",
      client.compile(
          {.source = example::cub_sum, .names = {"sum<256>"}, .emit = kiln::Kind::ltoir}));
  const auto function =
      steps.done("compile a device function to LTO-IR",
                 client.compile({.source = "__device__ float transform(float x) { return x * x; }",
                                 .emit = kiln::Kind::ltoir}));
  const auto linked = steps.done(
      "link them",
      client.link({.inputs = {kernel, function}, .keep_globals = std::vector<std::string>{}}));
  return {linked.handle, kernel.cached && function.cached && linked.cached};
}

void launch(const kiln::Client& client, const kiln::Handle& handle, Steps& steps) {
  // Small whole numbers, so that the sum is exact in whatever order it is taken.
  constexpr int count = 100'000;
  std::vector<float> values;
  float expected = 0;
  for (int i = 0; i < count; ++i) {
    const float value = values.emplace_back(static_cast<float>(i % 10));
    expected += value * value;
  }
  const example::DeviceArray in{values};
  const example::DeviceArray total{std::vector{0.0F}};
  steps.done("start CUDA and copy the input");

  const kiln::Kernel sum = client.load(handle).value().kernel("sum<256>").value();
  steps.done("load the handle");

  sum.launch({.grid = (count + 255) / 256, .block = 256}, in.data(), count, total.data()).value();
  const float result = total.read().front();
  steps.done("launch and read back", "sum of squares " + std::to_string(static_cast<int>(result)));
  expect(result == expected, "the GPU's sum differs from the host's");
  std::puts("\nThe GPU's result equals the host's.");
}

void demo() {
  ScratchService service;
  const bool has_gpu = example::has_gpu();
  const kiln::ClientSettings settings{.arch = has_gpu ? "" : "sm_90"};

  Steps steps;
  service.start();
  steps.done("start a service with an empty cache");
  const Built first = build(kiln::Client{settings}, steps);

  service.stop();
  service.start();
  steps.done("restart the service");
  const kiln::Client client{settings};  // A new one, which remembers nothing.
  const Built second = build(client, steps);
  expect(second.all_hits && second.handle == first.handle, "the cache did not outlast the restart");

  if (has_gpu) {
    launch(client, second.handle, steps);
  } else {
    std::puts("\nSkipped the launch: this machine has no GPU.");
  }
}

}  // namespace

int main() try { demo(); } catch (const std::exception& error) {
  std::fprintf(stderr, "kiln-demo: %s\n", error.what());
  return 1;
}
