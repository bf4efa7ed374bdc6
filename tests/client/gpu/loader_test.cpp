#include <catch2/generators/catch_generators.hpp>
#include <future>
#include <latch>
#include <thread>

#include "client/gpu/state.hpp"
#include "client/session/handle_cache.hpp"
#include "fake_driver.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

std::shared_ptr<Product> product(std::string arch = "sm_90", std::string toolkit = "13.0",
                                 Kind kind = Kind::cubin) {
  return std::make_shared<Product>(Product{{.kind = kind,
                                            .arch = std::move(arch),
                                            .toolkit = std::move(toolkit),
                                            .kernels = {"scale"},
                                            .names = {{"scale<float, 2>", "scale"}}},
                                           "machine code"});
}

constexpr auto load_scale = FakeDriver::load_scale;

float* const data = nullptr;

TEST_CASE("Drivers from CUDA 12.0 on are used for all that they have", "[loader]") {
  FakeDriver fake;
  fake.release = GENERATE(12000, 12040, 12080, 12090, 14010);
  const Driver driver = FakeDriver::start().value();

  CHECK(driver.version.major * 1000 + driver.version.minor * 10 == unsigned(fake.release));
  CHECK((driver.read_log != nullptr) == (fake.release >= 12090));
  CHECK(load_scale(driver).launch({}, data, 1).has_value());
  CHECK(load_scale(driver).launch({}, data, 1, 2).has_value() == (fake.release < 12040));
}

TEST_CASE("A driver that cannot be used says why", "[loader]") {
  FakeDriver fake;
  std::string cause;
  SECTION("too old") {
    fake.release = 11080;
    cause = "install release 525";
  }
  SECTION("no device") {
    fake.devices = {};
    cause = "CUDA_VISIBLE_DEVICES";
  }
  SECTION("a status that it cannot name") {
    fake.init_status = CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    cause = "CUDA error 803; reboot";
  }
  const Error error = error_of(FakeDriver::start());
  CHECK(error.code == ErrorCode::no_gpu);
  CHECK_THAT(error.message, ContainsSubstring(cause));
}

TEST_CASE("A load that fails names the cause, with the driver's log", "[loader]") {
  struct Case {
    std::shared_ptr<Product> code;
    CUresult status;
    std::string cause;
  };
  const auto [code, status, cause] = GENERATE(values<Case>({
      {product("sm_80"), CUDA_ERROR_NO_BINARY_FOR_GPU, "for sm_80 and this GPU is sm_90"},
      {product("sm_75,sm_100", "13.0", Kind::fatbin), CUDA_ERROR_NO_BINARY_FOR_GPU, "-arch=sm_90"},
      {product("compute_100", "13.0", Kind::ptx), CUDA_ERROR_INVALID_PTX, "wrong architecture"},
      {product("compute_80", "13.0", Kind::ptx), CUDA_ERROR_INVALID_PTX, "refused the code"},
      {product("compute_90", "13.2", Kind::ptx), CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
       "too old: it knows CUDA 13.0 and the code is from CUDA 13.2"},
      {product("sm_90", "14.0"), CUDA_ERROR_INVALID_IMAGE, "driver is too old"},
      {product(), CUDA_ERROR_NOT_FOUND, "unresolved symbols"},
      {product(), CUDA_ERROR_OUT_OF_MEMORY, "meaning (NAME); free some"},
  }));
  FakeDriver fake;
  fake.log = "an earlier failure\n";
  fake.module_status = status;

  const Error error = error_of(load_product(FakeDriver::start().value(), code));

  CHECK(error.code == ErrorCode::load_error);
  CHECK_THAT(error.message, ContainsSubstring(cause));
  CHECK(error.log == "the driver's own words\n");
  CHECK(error.library_status == status);
  CHECK(fake.libraries == 0);
}

TEST_CASE("What no driver could load is refused without one", "[loader]") {
  const auto partial = product();
  partial->record.unresolved = {"twice(int)"};

  CHECK_THAT(error_of(load_product(partial)).message, ContainsSubstring("twice(int)"));
  CHECK_THAT(error_of(load_product(product("sm_90", "13", Kind::ltoir))).message,
             ContainsSubstring("link it first"));
  CHECK(error_of(load("")).code == ErrorCode::bad_input);
  CHECK(error_of(load("\177ELF, but cut short")).code == ErrorCode::bad_input);
}

TEST_CASE("A kernel keeps its library and the library's bytes", "[loader]") {
  FakeDriver fake;
  const Driver driver = FakeDriver::start().value();
  auto code = product();
  const std::weak_ptr<Product> bytes = code;

  std::optional kernel =
      Library{load_product(driver, std::move(code)).value()}.kernel("scale").value();
  CHECK(fake.libraries == 1);
  REQUIRE_FALSE(bytes.expired());
  CHECK(fake.borrowed_code == bytes.lock()->bytes.data());

  kernel.reset();
  CHECK(fake.libraries == 0);
  CHECK(bytes.expired());
}

TEST_CASE("A kernel is found by expression or symbol, and the driver is asked once", "[loader]") {
  FakeDriver fake;
  const Driver driver = FakeDriver::start().value();
  const Library library{load_product(driver, product()).value()};

  for (int i = 0; i < 3; ++i) CHECK(library.kernel("scale<float, 2>")->symbol() == "scale");
  CHECK(fake.kernel_lookups == 1);
  CHECK(library.kernel("&scale<float,2>")->symbol() == "scale");

  const Error error = error_of(library.kernel("scale<int, 2>"));
  CHECK(error.code == ErrorCode::not_found);
  CHECK_THAT(error.message, ContainsSubstring("scale<float, 2>"));
  CHECK_FALSE(library.kernel(std::string_view{"scale\0d", 7}).has_value());
  CHECK(error_of(library.global("bias")).code == ErrorCode::not_found);
  CHECK_THAT(error_of(library.global("bias")).message, ContainsSubstring("put \"&bias\" among"));
}

TEST_CASE("A launch that cannot be right never reaches the driver", "[loader]") {
  FakeDriver fake;
  const Driver driver = FakeDriver::start().value();
  const Kernel kernel = load_scale(driver);

  CHECK_THAT(error_of(kernel.launch({}, data)).message,
             ContainsSubstring("takes 2 arguments, not 1"));
  CHECK_THAT(error_of(kernel.launch({}, data, 1.0)).message, ContainsSubstring("argument 2") &&
                                                                 ContainsSubstring("8 bytes") &&
                                                                 ContainsSubstring("takes 4"));
  for (const Extent grid : {Extent{0}, Extent{4, -1}, Extent{(1ULL << 32U) + 1}}) {
    CHECK_THAT(error_of(kernel.launch({.grid = grid}, data, 1)).message,
               ContainsSubstring("out of range"));
  }
  CHECK(fake.launches.empty());
}

TEST_CASE("Large shared memory is allowed on the GPU that the launch goes to", "[loader]") {
  FakeDriver fake;
  fake.devices = {90, 90};
  const Driver driver = FakeDriver::start().value();
  const Kernel kernel = load_scale(driver);

  kernel.launch({.shared_bytes = 47 * 1024}, data, 1).value();
  CHECK(fake.shared_limits.empty());

  kernel.launch({.shared_bytes = 48 * 1024}, data, 1).value();
  for (const std::size_t bytes : {100'000, 60'000}) {
    kernel.launch({.shared_bytes = bytes, .stream = FakeDriver::stream_of(1)}, data, 1).value();
  }
  CHECK(fake.shared_limits == std::map<CUdevice, int>{{0, 48 * 1024}, {1, 100'000}});
  CHECK(current_device(driver) == 0);
  CHECK_THAT(error_of(kernel.launch({.shared_bytes = 300'000}, data, 1)).message,
             ContainsSubstring("less shared memory for a block, so ask for at most 203776 bytes"));
}

TEST_CASE("Each thread's own GPU is the target, and a launch on the wrong one says so",
          "[loader]") {
  FakeDriver fake;
  fake.devices = {90, 75};
  const Driver driver = FakeDriver::start().value();
  CHECK(current_gpu(driver).arch.number == 90);
  const Kernel kernel = load_scale(driver);

  driver.set_context(FakeDriver::context_of(1));

  CHECK(current_gpu(driver).arch.number == 75);
  CHECK_THAT(error_of(kernel.launch({}, data, 1)).message,
             ContainsSubstring("for sm_90 and this GPU is sm_75"));
}

TEST_CASE("Threads that load one handle at once get one library", "[loader]") {
  const FakeDriver fake;
  const Driver driver = FakeDriver::start().value();
  HandleCache handles;
  std::array<std::future<Result<Library>>, 8> loads;
  std::latch started{loads.size()};
  for (auto& each : loads) {
    each = std::async(std::launch::async, [&] {
      started.count_down();
      return handles.library(Handle{}, [&] {
        started.wait();
        return load_product(driver, product());
      });
    });
  }
  for (auto& each : loads) each.wait();

  CHECK(fake.libraries == 1);
  for (auto& each : loads) CHECK(each.get().has_value());
}

TEST_CASE("A library that a caller holds is found again after it has left the recent ones",
          "[loader]") {
  const FakeDriver fake;
  const Driver driver = FakeDriver::start().value();
  HandleCache handles{0, 0};
  const auto load = [&](int number) {
    const Handle handle{sha256(std::to_string(number))};
    return handles.library(handle, [&] { return load_product(driver, product()); }).value();
  };
  const Library held = load(0);
  for (int number = 1; number < 10; ++number) load(number);
  CHECK(fake.libraries == 1);

  const Library again = load(0);

  CHECK(fake.libraries == 1);
}

TEST_CASE("Threads without a context share a library across GPUs", "[loader]") {
  FakeDriver fake;
  fake.devices = {90, 90};
  const Driver driver = FakeDriver::start().value();
  const Library library{load_product(driver, product()).value()};
  {
    std::array<std::jthread, 16> threads;
    for (int i = 0; auto& thread : threads) {
      thread = std::jthread{[&library, device = i++ % 2] {
        const LaunchConfig config{.grid = {2, 3},
                                  .shared_bytes = 65'536,
                                  .stream = device ? FakeDriver::stream_of(device) : nullptr};
        library.kernel("scale").value().launch(config, data, device).value();
      }};
    }
  }
  CHECK(fake.launches.size() == 16);
  for (const auto& launch : fake.launches) {
    CHECK(launch.device == launch.second_argument);
    CHECK(launch.config.gridDimY == 3);
  }
}

}  // namespace
}  // namespace kiln::test
