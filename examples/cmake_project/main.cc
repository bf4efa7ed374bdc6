#include <cstdint>
#include <cstdio>

#include "device_array.hpp"
#include "kernels.hpp"
#include "operations/clamp.hpp"
#include "operations/cube.hpp"
#include "operations/distance.hpp"
#include "operations/increment.hpp"
#include "operations/parity.hpp"

namespace {

template <class T>
bool agrees_with_host(const kiln::Embedded& code, T (*operation)(T)) {
  std::vector<T> values{0, 1, 2, 3, 4, 5};
  const example::DeviceArray on_device{values};
  const kiln::Kernel apply = kiln::load(code).value().kernel("apply<Element>").value();
  apply.launch({.grid = 1, .block = 32}, on_device.data(), 6).value();

  for (T& value : values) value = operation(value);
  return on_device.read() == values;
}

}  // namespace

int main() try {
  int count = 0;
  int right = 0;
  std::size_t bytes = 0;
  const bool has_gpu = example::has_gpu();
#define KERNEL(operation, type)              \
  ++count;                                   \
  bytes += kernels::operation##_##type.size; \
  right += has_gpu && agrees_with_host<type>(kernels::operation##_##type, operations::operation);
#include "kernel_table.inc"

  std::printf("%d kernels are embedded, in %zu bytes.\n", count, bytes);
  if (!has_gpu) {
    std::puts("Skipped the launches: this machine has no GPU.");
    return 0;
  }
  std::printf("%d of them agree with the host.\n", right);
  return right == count ? 0 : 1;
} catch (const kiln::Failure& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
