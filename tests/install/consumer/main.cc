// Passes containers, futures and errors to and fro, since libkiln may have another libstdc++.

#include <cstdio>
#include <kiln/client.hpp>

#include "kernels.hpp"

namespace {

void expect(bool condition, const char* what) {
  if (!condition) throw std::runtime_error{std::string{"expected "} + what};
}

}  // namespace

int main() try {
  const kiln::Client client{{.arch = "sm_90"}};
  auto kernel = client.compile_async({
      .source = "#include <gain.h>\n"
                "template <class T> __global__ void apply(T* x) { *x = gain(*x); }",
      .headers = {{"gain.h", "__device__ int gain(int);"}},
      .names = {"apply<int>"},
      .emit = kiln::Kind::ltoir,
  });
  const auto function = client.compile(
      {.source = "__device__ int gain(int x) { return 3 * x; }", .emit = kiln::Kind::ltoir});
  const kiln::Artifact linked = client.link({.inputs = {*kernel.get(), *function}}).value();
  expect(linked.kernels == std::vector{linked.names.at("apply<int>")}, "the kernel's symbol");
  expect(client.bytes(linked.handle)->starts_with("\177ELF"), "a cubin");
  expect(*kiln::parse_handle(to_string(linked.handle)) == linked.handle, "the same handle");

  const auto broken = client.compile({.source = "nonsense"});
  expect(!broken && name_of(broken.error().code) == "compile-error", "a compile error");
  const auto unheard = kiln::Client{{.server = "unix:absent", .retries = 0}}.bytes(linked.handle);
  expect(!unheard && fault_of(unheard.error().code) == kiln::Fault::service, "no service");

  const auto library = kiln::load(kernels::twice);
  expect(library ? library->kernel("embedded").has_value()
                 : library.error().code == kiln::ErrorCode::no_gpu,
         "the embedded kernel, or no GPU");
  std::printf("Built by GCC %s, compiled with CUDA %s.\n", __VERSION__, linked.toolkit.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
