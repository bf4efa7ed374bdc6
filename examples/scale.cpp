#include <cstdio>
#include <kiln/client.hpp>

#include "device_array.hpp"

int main() try {
  const kiln::Client client;  // KILN_SERVER, or a private service that it starts.
  const auto compiled = client.compile({
      .source = "template <class T> __global__ void scale(T* x, T by) { x[threadIdx.x] *= by; }",
      .names = {"scale<float>"},
  });
  const auto scale = client.load(compiled.value().handle).value().kernel("scale<float>").value();

  const example::DeviceArray<float> x{{1, 2, 3, 4}};
  scale.launch({.grid = 1, .block = 4}, x.data(), 10.0F).value();
  for (const float value : x.read()) std::printf("%g\n", value);
} catch (const kiln::Failure& failure) {  // From value(). Test a result instead to handle it there.
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
