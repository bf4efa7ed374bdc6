#include <cuda.h>

#include <catch2/generators/catch_generators.hpp>
#include <future>

#include "client/gpu/device.hpp"
#include "core/base/text.hpp"
#include "kiln/client.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

using example::call_driver;

constexpr const char* kernels = R"(
#include <cooperative_groups.h>

namespace config {
__device__ int bias = 5;
__constant__ short table[3] = {1, 2, 3};
}
__managed__ int calls = 9;
struct Affine { double factor; char offset; };

template <class T>
__global__ void apply(T* x, char count, Affine affine) {
  const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) x[i] = x[i] * affine.factor + affine.offset + config::bias;
}
extern "C" __global__ void nothing() {}
extern "C" __global__ void use_shared(int* out, int count) {
  __shared__ volatile int fixed[256];
  extern __shared__ volatile int dynamic[];
  fixed[count % 256] = 1;
  dynamic[count - 1] = count;
  *out = dynamic[count - 1] + fixed[count % 256];
}
extern "C" __global__ void count_blocks(int* out) {
  atomicAdd(out, 1);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0) out[1] = out[0];
}
extern "C" __global__ void cluster_size(int* out) {
#if __CUDA_ARCH__ >= 900
  *out = cooperative_groups::this_cluster().num_blocks();
#endif
}
// x[0]: `consume` has started. x[1]: `produce` saw that. x[2]: the product. x[3]: its copy.
extern "C" __global__ void produce(volatile int* x, long long patience) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long start = clock64(); !x[0] && clock64() - start < patience;) {}
  x[1] = x[0];
  for (const long long start = clock64(); clock64() - start < 1'000'000;) {}
  x[2] = 42;
}
extern "C" __global__ void consume(volatile int* x) {
  x[0] = 1;
  __threadfence();
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  x[3] = x[2];
}
extern "C" __global__ void slowly(int* out) {
  for (const long long start = clock64(); clock64() - start < 100'000'000;) {}
  int* block = static_cast<int*>(malloc(4));
  assert(block);
  if (!out) printf("never\n");
  *out = 1;
  free(block);
}
)";

struct Affine {
  double factor;
  char offset;
};

/// Skips the test before a service is started for nothing.
struct NeedsGpu {
  NeedsGpu() { require_gpu(); }
};

struct OnGpu : NeedsGpu {
  Artifact compile(std::vector<std::string> options = {}, Kind kind = Kind::cubin) const {
    return client
        .compile({.source = kernels,
                  .names = {"apply<float>", "&config::bias", "&config::table"},
                  .options = std::move(options),
                  .emit = kind})
        .value();
  }
  Library library() const { return client.load(compile().handle).value(); }
  Kernel kernel(std::string_view name) const { return library().kernel(name).value(); }

  Service service;
  Client client{service.settings()};
};

TEST_CASE_METHOD(OnGpu, "Typed and raw launches run each kind of code", "[gpu]") {
  const Artifact code = compile({}, GENERATE(Kind::cubin, Kind::fatbin, Kind::ptx));
  std::string bytes = client.bytes(code.handle).value();
  const auto library = load(bytes, code.names);
  if (code.kind == Kind::ptx && parse_version(code.toolkit) > current_gpu()->driver) {
    CHECK_THAT(error_of(library).message, ContainsSubstring("driver is too old"));
    return;
  }
  bytes.assign(bytes.size(), 'x');
  const Kernel apply = library.value().kernel("apply<float>").value();
  const DeviceArray<float> x{{1, 2, 3, 4, 5}};

  apply.launch({.grid = {2, 2}, .block = 2}, x.data(), char{4}, Affine{10, 1}).value();
  CHECK(x.read() == std::vector<float>{16, 26, 36, 46, 5});

  float* data = x.data();
  char count = 1;
  Affine affine{0, 2};
  std::array<void*, 3> arguments{static_cast<void*>(&data), &count, &affine};
  apply.launch_raw({}, arguments.data()).value();
  CHECK(x.read().front() == 7);
  CHECK(library->kernel("nothing")->launch({}).has_value());
}

TEST_CASE_METHOD(OnGpu, "Globals and native handles are the driver's own", "[gpu]") {
  const Library loaded = library();
  const Global table = loaded.global("config::table").value();
  CHECK(table.bytes == 6);
  CHECK(read_from_device<short>(table.address, 3) == std::vector<short>{1, 2, 3});
  CHECK(read_from_device<int>(loaded.global("calls")->address, 1).front() == 9);
  CHECK(error_of(loaded.global("absent")).code == ErrorCode::not_found);
  CHECK(error_of(loaded.kernel("absent")).code == ErrorCode::not_found);

  const int bias = 100;
  call_driver("cuMemcpyHtoD_v2", loaded.global("&config::bias")->address, &bias, sizeof bias);
  const DeviceArray<float> x{{1}};
  loaded.kernel("apply<float>")->launch({}, x.data(), char{1}, Affine{1, 0}).value();
  CHECK(x.read().front() == 101);

  CUkern_st* native = nullptr;
  call_driver("cuLibraryGetKernel", &native, loaded.native(), "nothing");
  CHECK(native == loaded.kernel("nothing")->native());
}

TEST_CASE_METHOD(OnGpu, "A launch that does not fit its kernel or GPU says why", "[gpu]") {
  const Kernel apply = kernel("apply<float>");
  float* const x = nullptr;
  CHECK_THAT(error_of(apply.launch({}, x)).message, ContainsSubstring("takes 3 arguments"));
  CHECK_THAT(error_of(apply.launch({}, x, 0, Affine{})).message, ContainsSubstring("argument 2"));
  CHECK_THAT(error_of(apply.launch({.block = 4096}, x, char{0}, Affine{})).message,
             ContainsSubstring("block 4096") && ContainsSubstring("at most 1024 threads"));
  CHECK_THAT(error_of(apply.launch({.grid = {1, 65'536}}, x, char{0}, Affine{})).message,
             ContainsSubstring("at most 65535"));
  CHECK_THAT(error_of(apply.launch({.shared_bytes = 1U << 24U}, x, char{0}, Affine{})).message,
             ContainsSubstring("less shared memory"));
}

TEST_CASE_METHOD(OnGpu, "Large shared memory, grid barriers and clusters just work", "[gpu]") {
  const DeviceArray<int> out{{0, 0}};
  kernel("count_blocks").launch({.grid = 8, .cooperative = true}, out.data()).value();
  CHECK(out.read() == std::vector{8, 8});

  for (const int count : {12 * 1024, 15 * 1024, 13 * 1024}) {
    kernel("use_shared").launch({.shared_bytes = count * sizeof(int)}, out.data(), count).value();
    CHECK(out.read().front() == count + 1);
  }
  if (current_gpu()->arch.number < 90) return;
  kernel("cluster_size").launch({.grid = 4, .cluster = 2}, out.data()).value();
  CHECK(out.read().front() == 2);

  const auto raw = LaunchAttributes{}.raw(
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value = {.clusterDim = {4, 1, 1}}});
  kernel("cluster_size").with(raw.priority(-1)).launch({.grid = 4}, out.data()).value();
  CHECK(out.read().front() == 4);
}

TEST_CASE_METHOD(OnGpu, "The grid that fills the GPU is the largest cooperative one", "[gpu]") {
  const Kernel count = kernel("count_blocks");
  const int blocks = count.occupancy(256).value().blocks_per_gpu;
  const DeviceArray<int> out{{0, 0}};

  count.launch({.grid = blocks, .block = 256, .cooperative = true}, out.data()).value();
  CHECK(out.read().back() == blocks * 256);
  CHECK_THAT(
      error_of(count.launch({.grid = blocks + 1, .block = 256, .cooperative = true}, out.data()))
          .message,
      ContainsSubstring("blocks_per_gpu"));
}

TEST_CASE_METHOD(OnGpu, "A dependent launch starts early, and still sees its predecessor's results",
                 "[gpu]") {
  const Kernel produce = kernel("produce");
  const Kernel consume = kernel("consume");
  CUstream_st* stream = nullptr;
  call_driver("cuStreamCreate", &stream, 0U);
  const auto run_pair = [&](const Kernel& second, long long patience) {
    const DeviceArray<int> x{{0, 0, 0, 0}};
    produce.launch({.stream = stream}, x.data(), patience).value();
    second.launch({.stream = stream}, x.data()).value();
    return x.read();
  };

  CHECK(run_pair(consume, 10'000'000) == std::vector{1, 0, 42, 42});
  const int overlaps = current_gpu()->arch.number >= 90 ? 1 : 0;
  CHECK(run_pair(consume.with(LaunchAttributes{}.programmatic_dependent_launch()), 4'000'000'000) ==
        std::vector{1, overlaps, 42, 42});
  call_driver("cuStreamDestroy_v2", stream);
}

TEST_CASE_METHOD(OnGpu, "A kernel finishes even if its library is dropped meanwhile", "[gpu]") {
  const DeviceArray<int> out{{0}};
  load(client.bytes(compile().handle).value())->kernel("slowly")->launch({}, out.data()).value();
  CHECK(out.read().front() == 1);
}

TEST_CASE_METHOD(OnGpu, "Threads without a context load and launch at once", "[gpu]") {
  const std::string bytes = client.bytes(compile().handle).value();
  const Kernel shared = kernel("use_shared");
  const DeviceArray out{std::vector<int>(16)};
  CUstream_st* stream = nullptr;
  call_driver("cuStreamCreate", &stream, 0U);

  std::vector<std::future<void>> threads;
  std::vector<int> expected;
  for (int i = 0; i < 16; ++i) {
    const int count = 13'000 + 100 * i;
    expected.push_back(count + 1);
    threads.push_back(std::async(std::launch::async, [&, i, count] {
      const Kernel mine = i % 2 ? shared : load(bytes)->kernel("use_shared").value();
      const LaunchConfig config{.shared_bytes = count * sizeof(int),
                                .stream = i % 4 == 1 ? stream : nullptr};
      mine.launch(config, out.data() + i, count).value();
    }));
  }
  for (auto& thread : threads) thread.get();
  CHECK(out.read() == expected);
  call_driver("cuStreamDestroy_v2", stream);
}

TEST_CASE_METHOD(OnGpu, "Threads that load one handle share its globals", "[gpu]") {
  const Handle handle = compile().handle;
  std::array<std::future<Library>, 8> loads;
  for (auto& each : loads) {
    each = std::async(std::launch::async, [&] { return client.load(handle).value(); });
  }
  const Global bias = client.load(handle)->global("config::bias").value();
  for (auto& each : loads) CHECK(each.get().global("config::bias")->address == bias.address);
}

TEST_CASE_METHOD(OnGpu, "Code for another GPU links beside its caller too", "[gpu]") {
  const std::string other = current_gpu()->arch.number / 10 == 8 ? "sm_90" : "sm_80";
  LinkRequest request;
  for (const char* name : {"link/main.cu", "link/lib.cu"}) {
    request.inputs.emplace_back(
        client.compile({.source = read_case(name), .options = {"-arch=" + other, "-rdc=true"}})
            .value());
  }

  CHECK(Client{service.settings()}.link_async(request).get().value().arch == other);
  CHECK(client.link(request).value().arch == other);
}

TEST_CASE_METHOD(OnGpu, "Code that cannot run fails at the load, by its cause", "[gpu]") {
  const Architecture gpu = current_gpu()->arch;
  const std::string other = gpu.number / 10 == 8 ? "sm_90" : "sm_80";
  for (const Kind kind : {Kind::cubin, Kind::fatbin}) {
    CHECK_THAT(error_of(client.load(compile({"-arch=" + other}, kind).handle)).message,
               ContainsSubstring(fmt::format("for {} and this GPU is {}", other, to_string(gpu))));
  }

  // A fatbin may hide its symbols, which leaves it to the driver to notice.
  for (const Kind kind : {Kind::cubin, Kind::fatbin}) {
    const auto partial = client.compile(
        {.source = read_case("link/main.cu"), .options = {"-rdc=true"}, .emit = kind});
    CHECK_THAT(error_of(load(client.bytes(partial.value().handle).value())).message,
               ContainsSubstring("unresolved symbols"));
  }

  const std::string head = ".address_size 64\n.visible .entry k() { ";
  CHECK_THAT(error_of(load(".version 99.0\n.target sm_75\n" + head + "ret; }")).message,
             ContainsSubstring("driver is too old"));
  CHECK_THAT(error_of(load(".version 8.0\n.target sm_75\n" + head + "nonsense.b32 x; }")).log,
             ContainsSubstring("nonsense"));
  CHECK(
      load(".version 8.0\n.target sm_75\n" + head + "ret; }")->kernel("k")->launch({}).has_value());

  const std::string cubin = client.bytes(compile().handle).value();
  CHECK(error_of(load(cubin.substr(0, cubin.size() / 2))).code == ErrorCode::bad_input);
}

}  // namespace
}  // namespace kiln::test
