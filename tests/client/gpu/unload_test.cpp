#include "client/gpu/state.hpp"
#include "client/session/handle_cache.hpp"
#include "fake_driver.hpp"
#include "kiln/client.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

struct Loading {
  Library load(std::string_view name) {
    const Product product{
        {.kind = Kind::cubin, .arch = "sm_90", .toolkit = "13.0", .kernels = {"scale"}}, "code"};
    const auto load_it = [&] { return load_product(driver, std::make_shared<Product>(product)); };
    return handles.library(Handle{sha256(name)}, load_it).value();
  }

  FakeDriver fake;
  Driver driver = FakeDriver::start().value();
  HandleCache handles;
};

TEST_CASE_METHOD(Loading, "Unloading a handle frees its library, and no other", "[loader]") {
  load("one");
  load("other");
  REQUIRE(fake.libraries == 2);

  handles.unload(Handle{sha256("one")});
  handles.unload(Handle{sha256("never loaded")});
  CHECK(fake.libraries == 1);

  handles.unload_all();
  CHECK(fake.libraries == 0);
}

TEST_CASE_METHOD(Loading, "An unloaded library lasts while it is held, beside a new one",
                 "[loader]") {
  std::optional held = load("one").kernel("scale").value();

  handles.unload(Handle{sha256("one")});
  CHECK(fake.libraries == 1);
  load("one");
  CHECK(fake.libraries == 2);
  CHECK(held->launch({}, static_cast<float*>(nullptr), 1).has_value());

  held.reset();
  CHECK(fake.libraries == 1);
}

TEST_CASE("A load after an unload has fresh globals", "[gpu]") {
  require_gpu();
  const Service service;
  const Client client{service.settings()};
  const Handle handle = client
                            .compile({.source = R"(__device__ int calls = 0;
      extern "C" __global__ void count(int* out) { *out = ++calls; })"})
                            .value()
                            .handle;
  const DeviceArray<int> out{std::vector{0}};
  const auto count = [&] {
    const Kernel kernel = client.load(handle).value().kernel("count").value();
    kernel.launch({.grid = 1, .block = 1}, out.data()).value();
    return out.read().at(0);
  };
  CHECK(count() == 1);
  CHECK(count() == 2);

  client.unload(handle);

  CHECK(count() == 1);
}

}  // namespace
}  // namespace kiln::test
