#pragma once

#include "core/base/text.hpp"
#include "kiln/client.hpp"
#include "tests/support/service.hpp"

/// The toolkit of faulty_nvrtc.c, and kernels that show its fault.
namespace kiln::test::faulty_nvrtc {

inline std::string toolkit() {
  return bin_directory() / "faulty-nvrtc";
}

/// All the kernels have the same prefix.
inline CompileRequest kernel(unsigned number) {
  return {
      .source = fmt::format("#include <h.h>\n__global__ void k{}(int* p) {{ *p = N; }}\n", number),
      .headers = {{"h.h", "#define N 1111\n"}},
      .options = {"-arch=sm_90"},
      .emit = Kind::ptx};
}

inline bool is_right(const Service& service, const Result<Artifact>& artifact) {
  const std::string ptx = Client{service.settings()}.bytes(artifact.value().handle).value();
  return ptx.find(" 1111;") != std::string::npos;
}

inline Result<Artifact> compile(const Service& service, unsigned number) {
  return Client{service.settings()}.compile(kernel(number));
}

/// Compiles kernel 1, and with a single worker kernel 2. The others then start from a header.
inline bool precompile(const Service& service) {
  return compile(service, 1) && (service.stat("workers") > 1 || compile(service, 2)) &&
         eventually([&] { return service.stat("pch_made") == 1; });
}

}  // namespace kiln::test::faulty_nvrtc
