// Sums a function of the user's over 1..100, with a CUB kernel that is compiled only once:
//
//   example-user-function 'x * x' 'sqrtf(x)' '1 / x'
//
// Each new function costs a tiny compile and a link, in which it is inlined into the kernel.

#include <cstdio>
#include <kiln/client.hpp>
#include <numeric>

#include "cub_sum.hpp"
#include "device_array.hpp"

namespace {

float sum_on_gpu(const kiln::Library& library) {
  std::vector<float> values(100);
  std::iota(values.begin(), values.end(), 1.0F);
  const example::DeviceArray in{values};
  const example::DeviceArray total{std::vector{0.0F}};
  const kiln::Kernel sum = library.kernel("sum<128>").value();
  sum.launch({.grid = 1, .block = 128}, in.data(), 100, total.data()).value();
  return total.read().front();
}

}  // namespace

int main(int argc, char** argv) try {
  const bool has_gpu = example::has_gpu();
  const kiln::Client client{{.arch = has_gpu ? "" : "sm_90"}};
  const auto kernel = client.compile(
      {.source = example::cub_sum, .names = {"sum<128>"}, .emit = kiln::Kind::ltoir});

  for (const std::string& formula : std::vector<std::string>(argv + 1, argv + argc)) {
    const auto function = client.compile({
        .source = "__device__ float transform(float x) { return " + formula + "; }",
        .emit = kiln::Kind::ltoir,
    });
    const kiln::Handle linked = client.link({.inputs = {*kernel, *function}}).value().handle;
    if (has_gpu) {
      std::printf("%s: %g\n", formula.c_str(), sum_on_gpu(client.load(linked).value()));
    } else {
      std::printf("%s: linked as %s; no GPU to run it\n", formula.c_str(),
                  to_string(linked).c_str());
    }
  }
} catch (const kiln::Failure& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
