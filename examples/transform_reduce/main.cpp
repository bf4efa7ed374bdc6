// Uses the library in transform_reduce.hpp with three operators and types, and checks each result
// against the host's. Without a GPU, it only compiles the kernels.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <kiln/messages.hpp>

#include "transform_reduce.hpp"

namespace {

constexpr const char* sum_of_squares = R"(
template <class T> __device__ T transform(T x) { return x * x; }
template <class T> __device__ T combine(T a, T b) { return a + b; }
)";

constexpr const char* largest_magnitude = R"(
template <class T> __device__ T transform(T x) { return x < 0 ? -x : x; }
template <class T> __device__ T combine(T a, T b) { return a < b ? b : a; }
)";

/// Whole numbers, so that no order of additions rounds. The extreme one comes last.
template <class T>
std::vector<T> make_input() {
  std::vector<T> values(4'000'037);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<T>(static_cast<int>(i % 201) - 90);
  values.back() = static_cast<T>(-120);
  return values;
}

/// `step` is the host's `combine(total, transform(x))`. Gives false if the GPU's result differs.
template <class In, class Out, class Step>
bool run(const kiln::Client& client, const char* title, const kiln::Headers& headers, Step step) {
  std::printf("%s\n", title);
  const auto candidates = example::compile_candidates<In, Out>(client, headers);
  if (!example::has_gpu()) {
    for (const auto& each : candidates)
      std::printf("  %s: compiled; no GPU to run it\n", each.names[0].c_str());
    return true;
  }

  const std::vector<In> values = make_input<In>();
  const example::DeviceArray<In> in{values};
  const example::DeviceArray<Out> out{{Out{}}};
  const auto reduce = example::tune(client, candidates, Out{}, in.data(), values.size());
  (*reduce)(in.data(), values.size(), out.data());

  const Out result = out.read().front();
  Out expected{};
  for (const In value : values) expected = step(expected, static_cast<Out>(value));
  std::printf("  %.0f %s the host's result\n", static_cast<double>(result),
              result == expected ? "equals" : "differs from");
  return result == expected;
}

}  // namespace

int main() try {
  kiln::set_message_handler([](std::string_view message) {
    std::fprintf(stderr, "transform_reduce: %s\n", std::string{message}.c_str());
  });
  kiln::ClientSettings settings;
  if (!example::has_gpu()) settings.arch = "sm_90";
  const kiln::Client client{settings};

  bool right = run<std::int8_t, std::int64_t>(client, "Sum", {},
                                              [](auto total, auto x) { return total + x; });
  right &= run<float, double>(client, "Sum of squares", {{"operator.cuh", sum_of_squares}},
                              [](auto total, auto x) { return total + x * x; });
  right &=
      run<std::int16_t, int>(client, "Largest magnitude", {{"operator.cuh", largest_magnitude}},
                             [](auto most, auto x) { return std::max(most, std::abs(x)); });
  return right ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
