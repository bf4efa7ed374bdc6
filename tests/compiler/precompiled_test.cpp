#include <catch2/generators/catch_generators.hpp>

#include "compiler/prefixes.hpp"
#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

Words prefix_texts(std::string source) {
  Words texts;
  for (const Prefix& prefix : prefixes_of({.source = std::move(source)}, {})) {
    texts.push_back(prefix.text);
  }
  REQUIRE(texts.back().empty());
  texts.pop_back();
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
  CHECK(prefix_texts("#include <a>\n#if 1 /*\n*/\n#endif\n#include <b>\n") ==
        Words{"#include <a>\n"});
  CHECK(prefix_texts("#\n#include <a>\n").empty());
}

TEST_CASE("A compile that is timed has no prefix", "[pch]") {
  CHECK(prefixes_of({.source = "#include <a>\n", .options = {.flags = {"--time=-"}}}, {}).empty());
}

TEST_CASE("A precompiled header changes no byte, name or log", "[pch][toolkits][from-12.8]") {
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

  CHECK(kiln.starts_from_header(request));
  CHECK(precompiled.handle == plain.handle);
  CHECK(precompiled.options == plain.options);
  CHECK(precompiled.log == plain.log);
  CHECK_THAT(plain.log, ContainsSubstring("spare"));
}

TEST_CASE("An edit inside a precompiled header is never missed", "[pch][toolkits][from-12.8]") {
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
  REQUIRE(kiln.starts_from_header(request("GAIN")));

  // That result never opened gain.h itself.
  SECTION("changed") {
    disk.write("last/gain.h", "#define GAIN 4\n");
  }
  SECTION("shadowed") {
    disk.write("inc/gain.h", "#define GAIN 4\n");
  }
  CHECK(kiln.stored_number(request("GAIN")) == 4);
  CHECK(kiln.header_use(request("GAIN")).reason == "a file in its header differs");
  CHECK(kiln.stored_number(request("GAIN + 10")) == 14);
}

TEST_CASE("A header that ends in a pack pragma leaves later structs their size",
          "[pch][toolkits][from-12.8]") {
  const auto [header, size] = GENERATE(
      std::pair{"#pragma pack(push, 1)\nstruct Wire { char c; int i; };\n#pragma pack(pop)\n", 16},
      std::pair{"struct Declared;\n#pragma pack(2)\n", 10});
  const Kiln kiln;
  const CompileRequest request{
      .source = storing("sizeof(Params)", "#include <h.h>\nstruct Params { char c; double d; };\n"),
      .headers = {{"h.h", header}},
      .emit = Kind::ptx};
  kiln.precompile(request);

  CHECK(kiln.stored_number(request) == size);
  CHECK(kiln.starts_from_header(request));
}

TEST_CASE("A pack pragma that a plain compile loses at an #if is lost from a header too",
          "[pch][toolkits][from-12.8]") {
  const std::string next =
      GENERATE("#if 1 && (2 > 1)\n#endif\n", "#define A \\\n  1\n#include <cuda_fp16.h>\n");
  const Kiln kiln;
  const Headers headers{{"h.h", "struct Declared;\n#pragma pack(2)\n"}};
  kiln.precompile({.source = "#include <h.h>\n", .headers = headers});
  const CompileRequest request{
      .source = storing("sizeof(Params)",
                        "#include <h.h>\n" + next + "struct Params { char c; double d; };\n"),
      .headers = headers};

  CHECK(kiln.stored_number(request) == Kiln{{"--pch-memory", "0"}}.stored_number(request));
}

TEST_CASE("A directive with a comment of two lines keeps its line number", "[pch]") {
  const Kiln kiln;
  const CompileRequest request{
      .source = storing("A",
                        "#include <h.h>\n#if __LINE__ == 2 /*\n*/\n#define A 1\n#else\n"
                        "#define A 2\n#endif\n#include <h.h>\n"),
      .headers = {{"h.h", "struct Declared;\n"}}};
  kiln.precompile(request);

  CHECK(kiln.stored_number(request) == 1);
}

TEST_CASE("What a precompiled header would get wrong is compiled without one",
          "[pch][toolkits][from-12.8]") {
  const std::vector<std::pair<std::string, std::string>> headers_and_code{
      {"#define TILE 3\n", ""},  // The warning names the source.
      {"__device__ char from[] = __BASE_FILE__;\n", ""},
      {"__device__ int size = sizeof(BY_OPTION);\n", ""},
      {"__device__ int size = sizeof(BY_DIRECTIVE);\n", ""},
      {"#define JOIN(a, b) a##b\n__device__ int size = sizeof(JOIN(__BASE_, FILE__));\n", ""},
      // NVRTC names the unit here already.
      {"namespace { __device__ int own; }\n__device__ int* address = &own;\n"
       "static __device__ int count() { static int calls; return ++calls; }\n",
       ""},
      {"#pragma once\nstruct Once {};\n", "struct Code;\n#include \"h.h\"\n"},  // By two paths.
      {"#pragma unroll 2\n", ""},  // Its warning depends on the next token.
      {"namespace open {\n", "}\n"},
      {"extern \"C\"\n", "__global__ void joined() {}\n"},
      {"", "struct Code;\n#define TILE 2\n"}};  // The warning names the first definition.
  const Kiln kiln;
  const Kiln plain{{"--pch-memory", "0"}};
  for (const auto& [header, code] : headers_and_code) {
    CAPTURE(header, code);
    const CompileRequest request{
        .source = storing("1",
                          "#define TILE 1\n#define BY_DIRECTIVE __BASE_FILE__\n"
                          "#include <h.h>\n" +
                              code),
        .headers = {{"h.h", header}},
        .options = {"-DBY_OPTION=__BASE_FILE__"}};
    kiln.offer_prefix(request);

    const Artifact got = kiln.compile(request).value();
    const Artifact expected = plain.compile(request).value();
    CHECK(got.handle == expected.handle);
    CHECK(got.log == expected.log);
    CHECK(kiln.header_use(request).lines == 0);
  }
}

TEST_CASE("A prefix's warnings come with each kernel from its header",
          "[pch][toolkits][from-12.8]") {
  const Words options = GENERATE(Words{}, Words{"--brief-diagnostics=true"});
  const Kiln kiln;
  for (const char* header : {"#warning untuned\n", "#pragma message(\"tuned\")\n",
                             "__device__ inline void idle() { int unused; }\n"}) {
    for (const char* code :
         {"", "__device__ void own() { int spare; }\n", "int broken = absent;\n"}) {
      CAPTURE(header, code);
      const CompileRequest request{.source = storing("1", fmt::format("#include <h.h>\n{}", code)),
                                   .headers = {{"h.h", header}},
                                   .options = options};
      kiln.offer_prefix(request);
      const auto got = kiln.compile(request);
      const BareResult bare = compile_bare(
          {.source = request.source, .path = "kernel.cu", .options = options}, {{"h.h", header}});

      CHECK((got ? got->log : got.error().log) == bare.log);
      CHECK(kiln.starts_from_header(request));
    }
  }
}

TEST_CASE("A source without includes starts from NVRTC's built-in header, with the same result",
          "[pch][toolkits][from-12.8]") {
  const Kiln kiln;
  const CompileRequest request{.source = storing("sinf(*p) + N", "#define N 3\n")};
  kiln.precompile({.source = storing("0")});

  CHECK(kiln.bytes(kiln.compile(request)) == compile_bare(request).bytes);
  CHECK(kiln.header_use(request) == PrecompiledHeaderUse{.used = true});
}

TEST_CASE("A source of templates alone has the symbols of a plain compile",
          "[pch][toolkits][from-12.8]") {
  const auto [header, uses] = GENERATE(std::pair{"__device__ int names_the_unit = 1;\n", false},
                                       std::pair{"struct Declared;\n", true});
  const Kiln kiln;
  const CompileRequest request{.source =
                                   "#include <h.h>\nnamespace { struct Own {}; }\n"
                                   "template <class T> __global__ void each() {}\n",
                               .headers = {{"h.h", header}},
                               .names = {"each<Own>"}};
  kiln.offer_prefix(request);

  CHECK(kiln.compile(request).value().names ==
        Kiln{{"--pch-memory", "0"}}.compile(request).value().names);
  CHECK(kiln.starts_from_header(request) == uses);
}

TEST_CASE("Precompiled headers stay within their memory, and with their tenant", "[pch]") {
  const TempDir disk;
  const std::string one(32, '1');
  const std::string other(32, '2');
  const auto tokens =
      disk.write("tokens", fmt::format("{} one admin\n{} other admin\n", one, other));
  Kiln kiln{{"--pch-memory", "14M", "--tokens", tokens}};  // Room for one.
  const CompileRequest half{.source = "#include <cuda_fp16.h>\n"};
  const auto uses_header = [&](std::string_view code) {
    return kiln.starts_from_header({.source = fmt::format("{}{}", half.source, code)});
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
