// A kernel's occupancy, launch attributes and launch errors, with the fake driver.

#include <catch2/generators/catch_generators.hpp>
#include <future>

#include "fake_driver.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

float* const data = nullptr;

struct OnFakeGpus {
  explicit OnFakeGpus(std::vector<int> devices = {90, 90, 80})
      : driver{start(std::move(devices))} {}

  Driver start(std::vector<int> devices) {
    fake.devices = std::move(devices);
    return FakeDriver::start().value();
  }

  FakeDriver fake;
  Driver driver;
  Kernel kernel = FakeDriver::load_scale(driver);
};

using Attributes = std::multimap<CUlaunchAttributeID, int>;
constexpr auto overlap = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
constexpr auto priority = CU_LAUNCH_ATTRIBUTE_PRIORITY;

TEST_CASE_METHOD(OnFakeGpus, "A kernel tells what it uses and how many blocks fit", "[loader]") {
  const KernelResources resources = kernel.resources().value();
  CHECK(resources.registers == 40);
  CHECK(resources.max_threads_per_block == 768);
  CHECK(resources.static_shared_bytes == 1024);
  CHECK(resources.max_dynamic_shared_bytes == 199 * 1024);
  CHECK(resources.local_bytes == 16);
  CHECK(resources.constant_bytes == 6);

  const Occupancy occupancy = kernel.occupancy({25, 30}).value();  // 24 warps, one of them partial.
  CHECK(occupancy.blocks_per_multiprocessor == 2);
  CHECK(occupancy.blocks_per_gpu == 20);
  CHECK(occupancy.fraction == 0.75);
  CHECK(fake.shared_limits.empty());

  CHECK(kernel.occupancy(64, 199 * 1024)->blocks_per_multiprocessor == 1);
  CHECK(kernel.occupancy(64, 199 * 1024 + 1)->blocks_per_multiprocessor == 0);
  CHECK(kernel.occupancy(64, SIZE_MAX)->blocks_per_multiprocessor == 0);
  CHECK(kernel.occupancy(769)->blocks_per_multiprocessor == 0);
  CHECK(kernel.occupancy({1 << 30, 1 << 30, 1 << 30})->blocks_per_multiprocessor == 0);
  CHECK_THAT(error_of(kernel.occupancy({-8, -8})).message, ContainsSubstring("out of range"));
}

TEST_CASE_METHOD(OnFakeGpus, "Occupancy is that of the calling thread's GPU", "[loader]") {
  driver.set_context(FakeDriver::context_of(1));
  CHECK(kernel.occupancy(64, 99 * 1024)->blocks_per_gpu == 22);
  CHECK(fake.shared_limits == std::map<CUdevice, int>{{1, 99 * 1024}});

  auto without_context =
      std::async(std::launch::async, [&] { return kernel.occupancy(64, 99 * 1024); });
  CHECK(without_context.get()->blocks_per_gpu == 20);

  driver.set_context(FakeDriver::context_of(2));
  CHECK_THAT(error_of(kernel.resources()).message, ContainsSubstring("-arch=sm_80"));
}

TEST_CASE_METHOD(OnFakeGpus, "A suggested launch keeps the most threads running", "[loader]") {
  const auto sizes = [&](const Result<LaunchConfig>& config) {
    CHECK(kernel.launch(config.value(), data, 1).has_value());
    return std::vector{config->grid.x, config->block.x,
                       static_cast<std::int64_t>(config->shared_bytes)};
  };
  using Sizes = std::vector<std::int64_t>;
  CHECK(sizes(kernel.suggest_launch()) == Sizes{40, 512, 0});
  CHECK(sizes(kernel.suggest_launch(0, 200)) == Sizes{160, 128, 0});
  CHECK(sizes(kernel.suggest_launch(0, 7)) == Sizes{640, 7, 0});
  CHECK(sizes(kernel.suggest_launch(150'000)) == Sizes{10, 768, 150'000});
  // Blocks of more than 384 threads would not fit at all.
  CHECK(sizes(kernel.suggest_launch([](int threads) { return threads * 512; })) ==
        Sizes{10, 384, 196'608});

  CHECK_THAT(error_of(kernel.suggest_launch(300'000)).message,
             ContainsSubstring("at most 203776 bytes"));
  CHECK(error_of(kernel.suggest_launch(0, -1)).code == ErrorCode::bad_request);
  CHECK(error_of(kernel.suggest_launch(nullptr)).code == ErrorCode::bad_request);
}

TEST_CASE_METHOD(OnFakeGpus, "Launch attributes reach the driver once each, from the copy alone",
                 "[loader]") {
  const auto urgent = LaunchAttributes{}.priority(-1);
  const Kernel copy = kernel.with(urgent.priority(-2).programmatic_dependent_launch());
  const CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                  .value = {.clusterDim = {4, 1, 1}}};

  copy.launch({}, data, 1).value();
  copy.with(urgent.raw(cluster)).launch({.grid = 4}, data, 1).value();
  kernel.with(urgent.raw(cluster))
      .launch({.grid = 4, .cluster = 2, .cooperative = true}, data, 1)
      .value();
  kernel.with({}).launch({}, data, 1).value();

  CHECK(fake.launches.at(0).attributes == Attributes{{overlap, 1}, {priority, -2}});
  CHECK(fake.launches.at(1).attributes ==
        Attributes{{overlap, 1}, {priority, -1}, {cluster.id, 4}});
  CHECK(fake.launches.at(2).attributes ==
        Attributes{{priority, -1}, {cluster.id, 2}, {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1}});
  CHECK(fake.launches.at(3).attributes.empty());
  CHECK_THAT(error_of(copy.launch({}, data)).message, ContainsSubstring("takes 2 arguments"));
}

TEST_CASE_METHOD(OnFakeGpus, "A kernel with attributes keeps its library", "[loader]") {
  const auto urgent = LaunchAttributes{}.priority(-1);
  std::optional copy = FakeDriver::load_scale(driver).with(urgent).with(urgent);
  CHECK(fake.libraries == 2);
  copy.reset();
  CHECK(fake.libraries == 1);
}

TEST_CASE("A dependent launch is an ordinary one on a GPU before sm_90", "[loader]") {
  const OnFakeGpus old{{80}};
  old.kernel.with(LaunchAttributes{}.programmatic_dependent_launch().priority(-1))
      .launch({}, data, 1)
      .value();
  CHECK(old.fake.launches.at(0).attributes == Attributes{{priority, -1}});
}

TEST_CASE("A launch that the driver refuses names the limit and the next step", "[loader]") {
  struct Case {
    LaunchConfig config;
    CUresult status;
    std::string advice;
    int gpu = 90;
  };
  const auto [config, status, advice, gpu] = GENERATE(values<Case>({
      {{.block = {32, 32}}, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "at most 768 threads"},
      {{.grid = {1, 65'536}}, CUDA_ERROR_INVALID_VALUE, "at most 65535"},
      {{.block = {1, 1, 65}}, CUDA_ERROR_INVALID_VALUE, "at most 64"},
      {{.grid = 2, .cluster = 2}, CUDA_ERROR_INVALID_VALUE, "clusters need sm_90", 80},
      {{.grid = 3, .cluster = 2}, CUDA_ERROR_INVALID_CLUSTER_SIZE, "round it up"},
      {{.grid = 32, .cluster = 32}, CUDA_ERROR_INVALID_CLUSTER_SIZE, "at most 8 blocks"},
      {{.grid = 9999, .cooperative = true},
       CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
       "blocks_per_gpu"},
      {{}, CUDA_ERROR_INVALID_VALUE, "attributes"},
      {{}, CUDA_ERROR_ILLEGAL_ADDRESS, "compute-sanitizer"},
  }));
  OnFakeGpus on{{gpu}};
  on.fake.launch_status = status;

  const Error error = error_of(on.kernel.launch(config, data, 1));

  CHECK(error.code == ErrorCode::launch_error);
  CHECK_THAT(error.message, ContainsSubstring(advice));
  CHECK(error.library_status == status);
}

}  // namespace
}  // namespace kiln::test
