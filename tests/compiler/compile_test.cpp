#include <catch2/generators/catch_generators.hpp>

#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

constexpr const char* saxpy = R"(
  extern "C" __global__ void saxpy(float a, const float* x, float* y) {
    y[threadIdx.x] += a * sinf(x[threadIdx.x]) / x[0];
  })";

TEST_CASE("Kiln's code is bare NVRTC's, under each option", "[compiler][toolkits]") {
  const Kiln kiln;
  for (const Words& options : {Words{}, Words{"--use_fast_math"}, Words{"-arch=sm_80", "-G"},
                               Words{"-maxrregcount", "24", "-fmad=false", "-std=c++20"},
                               Words{"-rdc=true", "-Xptxas=-O1"}, Words{"-arch=sm_90a"}}) {
    CAPTURE(options);
    const CompileRequest request{.source = saxpy, .options = options};
    CHECK(code_of(kiln.bytes(kiln.compile(request))) == code_of(compile_bare(request).bytes));
  }
  const CompileRequest ptx{.source = saxpy, .emit = Kind::ptx};
  CHECK(kiln.bytes(kiln.compile(ptx)) == compile_bare(ptx).bytes);
  CHECK(kiln.compile({.source = saxpy, .emit = Kind::ltoir}).value().kind == Kind::ltoir);
}

TEST_CASE("A hit has the log and the lowered names, also after a restart", "[compiler][toolkits]") {
  Kiln kiln;
  const CompileRequest request{.source = read_case("warnings.cu") + read_case("names.cu"),
                               .names = {"ops::fill<float, 4>", "&bias"}};
  const BareResult bare = compile_bare(request);
  const Artifact first = kiln.compile(request).value();
  kiln.service.restart();
  const Artifact again = kiln.compile(request).value();

  CHECK_FALSE(first.cached);
  CHECK(again.cached);
  CHECK(again.handle == first.handle);
  CHECK_THAT(again.log, ContainsSubstring("tile size not tuned") && ContainsSubstring("spare"));
  CHECK(again.log == bare.log);
  CHECK(again.names == bare.names);
  CHECK(kiln.service.stat("compiles") == 0);
}

TEST_CASE("Every spelling of the same options is one compile", "[compiler]") {
  const Kiln kiln;
  for (const Words& options : {Words{"-arch=sm_90", "-DX=1", "-ftz=true"},
                               Words{"--ftz", "true", "-arch=9.0", "-D", "X=1"},
                               Words{"-arch=90", "--define-macro=X=1", "--ftz=true", "--pch"},
                               Words{"-arch=SM_90", "-D X=1", "-ftz=true", "--no-cache"}}) {
    CHECK(kiln.compile({.source = saxpy, .options = options}).value().arch == "sm_90");
  }
  CHECK(kiln.service.stat("compiles") == 1);
}

TEST_CASE("Two nodes give the same bytes, whatever the time or the process",
          "[compiler][toolkits]") {
  const CompileRequest request{
      .source = read_case("anonymous.cu") + "__device__ char built[] = __DATE__ __TIME__;",
      .names = {"hid"}};
  const Kiln one;
  const Artifact first = one.compile(request).value();
  CHECK(Kiln{}.compile(request).value().handle == first.handle);
  CHECK_THAT(one.bytes(first), ContainsSubstring("Jan  1 197000:00:00"));
}

TEST_CASE("A wrong target or option is refused by name", "[compiler][toolkits]") {
  const Kiln kiln;
  const auto refusal = [&](Words options, std::optional<Kind> emit = {}) {
    return error_of(kiln.compile({.source = saxpy, .options = std::move(options), .emit = emit}));
  };
  CHECK_THAT(refusal({"-arch=sm_999"}).message,
             ContainsSubstring("sm_999") && ContainsSubstring("sm_90"));
  CHECK_THAT(refusal({"-arch=sm_80", "-arch=sm_90"}).message,
             ContainsSubstring("sm_80") && ContainsSubstring("sm_90"));
  CHECK_THAT(refusal({"-arch=compute_90"}, Kind::cubin).message, ContainsSubstring("--emit ptx"));
  CHECK(refusal({"-arch=sm_80a"}).code == ErrorCode::bad_architecture);
  CHECK_THAT(refusal({"--no-such-option"}).message, ContainsSubstring("--no-such-option"));
  CHECK_THAT(refusal({"--time=times.csv"}).message, ContainsSubstring("--time"));
}

TEST_CASE("A compile error is the compiler's own, and is stored too", "[compiler][toolkits]") {
  const Kiln kiln;
  const CompileRequest request{.source = storing("missing"), .path = "src/my kernel.cu"};
  for (int call = 0; call < 2; ++call) {
    const Error error = error_of(kiln.compile(request));
    CHECK(error.code == ErrorCode::compile_error);
    CHECK(error.log == compile_bare(request).log);
  }
  CHECK(kiln.service.stat("compiles") == 1);
}

TEST_CASE("A file gives the same kernel however it was saved", "[compiler][toolkits]") {
  const Kiln kiln;
  const TempDir disk;
  const auto clean = code_of(kiln.bytes(kiln.compile({.source = read_case("encoding/plain.cu")})));
  std::vector<std::string> texts{std::string{trim(read_case("encoding/plain.cu"))}};
  for (const char* name : {"crlf", "latin1", "bom", "utf16"}) {
    texts.push_back(read_case(fmt::format("encoding/{}.cu", name)));
  }
  for (const std::string& text : texts) {
    CAPTURE(printable(text));
    disk.write("saved.h", text);
    const std::string includer = "#include \"saved.h\"\n";
    for (const CompileRequest& request :
         {CompileRequest{.source = text}, CompileRequest{.source = includer, .path = disk / "k.cu"},
          CompileRequest{.source = includer, .headers = {{"saved.h", text}}}}) {
      CHECK(code_of(kiln.bytes(kiln.compile(request))) == clean);
    }
  }

  const std::string nul = read_case("encoding/nul.cu");
  CHECK_THAT(error_of(kiln.compile({.source = nul})).log, ContainsSubstring("line 2 has a NUL"));
  CHECK_THAT(error_of(kiln.compile({.source = "#include <n.h>", .headers = {{"n.h", nul}}})).log,
             ContainsSubstring("n.h(2)") && ContainsSubstring("NUL"));
  CHECK(error_of(kiln.compile({.source = read_case("encoding/latin1_err.cu")})).code ==
        ErrorCode::compile_error);
}

TEST_CASE("With --time=- the log has the times of the phases", "[compiler][toolkits]") {
  const Kiln kiln;
  const Artifact timed = kiln.compile({.source = saxpy, .options = {"--time=-"}}).value();

  CHECK_THAT(timed.log, ContainsSubstring("phase name") && ContainsSubstring("Frontend"));
  CHECK(timed.handle == kiln.compile({.source = saxpy}).value().handle);
}

struct RealKernel {
  const char* library;
  const char* includes;
  const char* body;
  const char* client_directory = nullptr;  ///< Below the tools' prefix.
};

TEST_CASE("Real libraries give bare NVRTC's code, with a precompiled header too", "[compiler]") {
  const RealKernel kernel = GENERATE(
      RealKernel{"CUB", "#include <cub/block/block_radix_sort.cuh>\n", R"(
        using Sort = cub::BlockRadixSort<int, 64, 2>;
        __shared__ Sort::TempStorage scratch;
        int keys[2] = {p[threadIdx.x], p[64 + threadIdx.x]};
        Sort(scratch).Sort(keys);
        p[threadIdx.x] = keys[0];)"},
      RealKernel{"Thrust",
                 "#include <thrust/iterator/counting_iterator.h>\n#include "
                 "<thrust/iterator/zip_iterator.h>\n",
                 R"(
        const auto pairs = thrust::make_zip_iterator(p, thrust::make_counting_iterator(3));
        *p = thrust::get<0>(pairs[threadIdx.x]) * thrust::get<1>(pairs[threadIdx.x]);)"},
      RealKernel{"cooperative groups",
                 "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n", R"(
        namespace cg = cooperative_groups;
        *p = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), *p, cg::plus<int>());)"},
      RealKernel{"cuRAND", "#include <curand_kernel.h>\n", R"(
        curandStatePhilox4_32_10_t state;
        curand_init(*p, threadIdx.x, 0, &state);
        *p = 100 * curand_normal(&state);)",
                 "targets/x86_64-linux/include"},
      RealKernel{"CuTe", "#include <cute/tensor.hpp>\n", R"(
        using namespace cute;
        auto from = make_tensor(make_gmem_ptr(p), make_shape(Int<4>{}, Int<8>{}));
        auto to = make_tensor(make_gmem_ptr(p + 32), from.shape(), LayoutRight{});
        copy(from, to);)",
                 "include"});
  CAPTURE(kernel.library);
  CompileRequest request{
      .source = fmt::format("{}__global__ void k(int* p) {{{}\n}}\n", kernel.includes, kernel.body),
      .options = {"-std=c++17", "-default-device"}};
  if (kernel.client_directory) {
    const auto directory = source_directory() / ".env/tools" / kernel.client_directory;
    if (!std::filesystem::exists(directory)) SKIP("./dev test installs " << kernel.library);
    request.options.push_back("-I" + directory.string());
  }
  const BareResult bare = compile_bare(request);
  INFO(bare.log.substr(0, 2000));
  REQUIRE(bare.succeeded);

  const Kiln kiln;
  const Artifact plain = kiln.compile(request).value();
  CHECK(code_of(kiln.bytes(plain)) == code_of(bare.bytes));

  kiln.offer_prefix(request);
  request.source += "\n";
  CHECK(kiln.compile(request).value().handle == plain.handle);
  CHECK(kiln.starts_from_header(request));
}

}  // namespace
}  // namespace kiln::test
