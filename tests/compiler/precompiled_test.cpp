#include <catch2/generators/catch_generators.hpp>

#include "compiler/prefixes.hpp"
#include "core/text.hpp"
#include "tests/compiler/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

Words prefix_texts(std::string source) {
  Words texts;
  for (const Prefix& prefix : prefixes_of({.source = std::move(source)}, {})) {
    texts.push_back(prefix.text);
  }
  return texts;
}

TEST_CASE("A prefix ends with a leading include that no condition holds open", "[pch]") {
  CHECK(prefix_texts(
            "#include <a>\n#define N 1\n#include <b>\n#define M 2\nint x;\n#include <c>\n") ==
        Words{"#include <a>\n#define N 1\n#include <b>\n", "#include <a>\n"});
  CHECK(prefix_texts("// one\n/* two\n*/ #include <a>// three\n") == Words{"\n\n#include <a>\n"});
  CHECK(prefix_texts("#if X\n#include <a>\n#endif\n") == Words{"#if X\n#include <a>\n#endif\n"});
  CHECK(prefix_texts("#if X\n#include <a>\nint x;\n#endif\n").empty());
  CHECK(prefix_texts("// continued \\\n#include <a>\n").empty());
  CHECK(prefix_texts("#line 7\n#include <a>\n").empty());
}

TEST_CASE("A precompiled header changes no byte, name or log", "[pch][toolkits]") {
  const Words options =
      GENERATE(Words{}, Words{"-rdc=true"}, Words{"-dlto"}, Words{"-lineinfo"}, Words{"-G"});
  CAPTURE(options);
  const TempDir disk;
  disk.write("h.h", R"(
    #pragma once
    #pragma pack(1)
    namespace { __device__ int calls; }
    static __device__ __noinline__ int checked(int x) { assert(x); return x + calls++; }
    template <class T> __device__ int late(T x);
    __device__ inline int early() { return late(1); }
    template <class T> __global__ void each(T* p) { int spare; printf("%d\n", checked(*p)); }
  )");
  const std::string includes = "#include <cuda_fp16.h>\n#include \"h.h\"\n";
  const CompileRequest request{.source = "// Another comment.\n" + includes + R"(
    template <class T> __device__ int late(T x) { return x; }
    struct Packed { char c; int i; };
    #include "h.h"
    namespace { __global__ void hid(int* p) { *p = sizeof(Packed) + early() + __LINE__; } })",
                               .path = disk / "k.cu",
                               .names = {"each<int>", "hid"},
                               .options = options};
  const Kiln kiln;
  kiln.precompile({.source = "\n" + includes, .path = request.path, .options = options});
  const Artifact precompiled = kiln.compile(request).value();
  const Artifact plain = Kiln{{"--pch-memory", "0"}}.compile(request).value();

  CHECK(kiln.service.stat("pch_used") == 2);
  CHECK(precompiled.handle == plain.handle);
  CHECK(precompiled.options == plain.options);
  CHECK(precompiled.log == plain.log);
  CHECK_THAT(plain.log, ContainsSubstring("spare"));
}

TEST_CASE("An edit inside a precompiled header is never missed", "[pch][toolkits]") {
  const Kiln kiln;
  const TempDir disk;
  disk.write("inc/outer.h", "#include \"gain.h\"\n");
  disk.write("last/gain.h", "#define GAIN 3\n");
  const auto request = [&](std::string_view expression) {
    return CompileRequest{
        .source = storing(expression, "#include <outer.h>\n"),
        .options = {"-I" + (disk / "inc").string(), "-I" + (disk / "last").string()},
        .emit = Kind::ptx};
  };
  kiln.precompile(request("0"));
  CHECK(kiln.stored_number(request("GAIN")) == 3);
  REQUIRE(kiln.service.stat("pch_used") == 2);

  // That result never opened gain.h itself.
  SECTION("changed") {
    disk.write("last/gain.h", "#define GAIN 4\n");
  }
  SECTION("shadowed") {
    disk.write("inc/gain.h", "#define GAIN 4\n");
  }
  CHECK(kiln.stored_number(request("GAIN")) == 4);
  CHECK(kiln.stored_number(request("GAIN + 10")) == 14);
  CHECK(kiln.service.stat("pch_used") == 2);
}

TEST_CASE("What a precompiled header would get wrong is compiled without one", "[pch]") {
  const auto [header, code] = GENERATE(
      std::pair{"#warning untuned\n", ""},
      std::pair{"__device__ char from[] = __BASE_FILE__;\n", ""},
      std::pair{"#pragma once\nstruct Once {};\n",
                "struct Code;\n#include \"h.h\"\n"},  // By two paths.
      std::pair{"namespace open {\n", "}\n"},
      std::pair{"", "struct Code;\n#define TILE 2\n"});  // The warning names the first definition.
  CAPTURE(header, code);
  const Kiln kiln;
  const Kiln plain{{"--pch-memory", "0"}};
  for (int variant = 0; variant < 8; ++variant) {
    const CompileRequest request{
        .source = storing(concat(variant), concat("#define TILE 1\n#include <h.h>\n", code)),
        .headers = {{"h.h", header}}};
    const Artifact got = kiln.compile(request).value();
    const Artifact expected = plain.compile(request).value();
    CHECK(got.handle == expected.handle);
    CHECK(got.log == expected.log);
  }
  CHECK(kiln.service.stat("pch_used") == 0);
}

TEST_CASE("Precompiled headers stay within their memory, and with their tenant", "[pch]") {
  const TempDir disk;
  const std::string one(32, '1');
  const std::string other(32, '2');
  const auto tokens = disk.write("tokens", concat(one, " one admin\n", other, " other admin\n"));
  Kiln kiln{{"--pch-memory", "14M", "--tokens", tokens}};  // Room for one.
  const CompileRequest half{.source = "#include <cuda_fp16.h>\n"};
  const auto uses_header = [&](std::string_view code) {
    const std::uint64_t before = kiln.service.stat("pch_used");
    kiln.compile({.source = concat(half.source, code)}).value();
    return kiln.service.stat("pch_used") > before;
  };
  kiln.service.token = one;
  kiln.precompile(half);
  CHECK(uses_header("struct A;"));

  kiln.service.token = other;
  CHECK_FALSE(uses_header("struct B;"));

  kiln.service.token = one;
  kiln.precompile({.source = "#include <cuda_bf16.h>\n"});
  CHECK_FALSE(uses_header("struct C;"));
}

}  // namespace
}  // namespace kiln::test
