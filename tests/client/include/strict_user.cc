// Uses Kiln as a library with old flags would: C++17, no exceptions, no RTTI, perhaps under nvcc.
// With an argument, it takes the value of a result that has none.

#include <cstdio>
#include <kiln/client.hpp>
#include <set>

#if KILN_VERSION < 600 || KILN_VERSION % 100 != KILN_VERSION_PATCH
#error "the version macros are wrong"
#endif

int main(int count, char**) {
  if (count > 1) kiln::parse_handle("nonsense").value();

  kiln::CompileRequest request;
  request.source = "template <class T, int N> __global__ void fill(T* x) { *x = N; }";
  request.names = {kiln::instantiate("fill", kiln::type<float>, 256)};
  request.options = {"-arch=sm_90"};
  const kiln::Client client;
  const auto compiled = client.compile_async(request).get();
  if (!compiled) return std::puts(to_string(compiled.error()).c_str()), 1;

  const std::set<kiln::Handle> handles{compiled->handle, client.compile(request)->handle};
  std::printf("%s %zu\n", compiled->names.at(request.names[0]).c_str(), handles.size());
  if (const auto library = client.load(compiled->handle)) {
    kiln::LaunchConfig config;
    config.block = {16, 16};
    // Refused before it runs, since the argument has the wrong size.
    return library->kernel(request.names[0])->launch(config, 'x').has_value() ? 1 : 0;
  }
}
