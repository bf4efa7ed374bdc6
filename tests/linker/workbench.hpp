#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "kiln/client.hpp"
#include "tests/support/machine_code.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

using Words = std::vector<std::string>;

inline LinkInput named(std::string label, LinkInput input) {
  input.label = std::move(label);
  return input;
}

/// A sample from an nvcc whose output that nvJitLink can read.
inline std::string made_by_nvcc(Version nvjitlink, std::string_view name) {
  const std::string made_by = nvjitlink < Version{12, 9} ? "12.1" : std::to_string(nvjitlink.major);
  return read_case(fmt::format("nvcc/cuda-{}/{}", made_by, name));
}

/// The real service, and short ways to ask it for fragments and links.
struct Workbench {
  explicit Workbench(Words flags = {}) : service{std::move(flags)} {}

  /// Code for sm_90 that can be linked. Throws if the source does not compile.
  Artifact fragment(Kind kind, std::string source, Words names = {},
                    const std::string& arch = "sm_90") const {
    return client
        .compile({.source = std::move(source),
                  .names = std::move(names),
                  .options = {"-arch=" + arch, kind == Kind::ltoir ? "-dlto" : "-rdc=true"},
                  .emit = kind})
        .value();
  }

  Result<Artifact> link(std::vector<LinkInput> inputs, Words options = {},
                        std::optional<Kind> emit = {}) const {
    return client.link({.inputs = std::move(inputs), .options = std::move(options), .emit = emit});
  }

  std::string bytes(const Artifact& artifact) const {
    return client.bytes(artifact.handle).value();
  }

  /// Each function's instructions.
  std::map<std::string, std::string> code(const Artifact& cubin) const {
    const std::string elf = bytes(cubin);
    return machine_code(read_cubin(elf).value());
  }

  Version version() const {
    return parse_version(fragment(Kind::cubin, read_case("link/lib.cu")).toolkit).value();
  }

  /// One that remembers nothing, so that the service has to answer.
  Client newcomer() const { return Client{service.settings()}; }

  Service service;
  Client client = newcomer();
};

/// A program in four fragments, each of which calls the next: `scale<3>` makes 3(2x + 1) + 7 of x.
namespace chain {
constexpr const char* kernel_name = "scale<3>";
constexpr const char* kernel = R"(
  __device__ int outer(int);
  __device__ int offset();
  template <int N> __global__ void scale(int* p) {
    p[threadIdx.x] = N * outer(p[threadIdx.x]) + offset();
  })";
constexpr const char* outer = R"(
  __device__ int inner(int);
  __device__ int outer(int x) { return inner(x) + 1; })";
constexpr const char* inner = "__device__ int inner(int x) { return 2 * x; }";
constexpr const char* offset = "__device__ int offset() { return 7; }";

/// Three stages, the first of which holds only device functions.
inline Artifact link_in_stages(const Workbench& bench, Kind kind) {
  const auto part = [&](const char* source) { return bench.fragment(kind, source); };
  const Artifact first = bench.link({part(outer), part(inner)}, {"-r"}).value();
  const Artifact second =
      bench.link({bench.fragment(kind, kernel, {kernel_name}), first}, {"-r"}).value();
  return bench.link({second, part(offset)}).value();
}
}  // namespace chain

}  // namespace kiln::test
