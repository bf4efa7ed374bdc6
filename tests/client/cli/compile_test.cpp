#include <catch2/generators/catch_generators.hpp>

#include "shell.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::StartsWith;

TEST_CASE("A handle from compile works in get, inspect and link", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  const Words compile{"compile",      case_path("names.cu"), "--name", "ops::fill<float, 4>",
                      "--name=&bias", "-rdc=true",           "-o",     "k.cubin"};

  const auto miss = shell.json(compile);
  const auto hit = shell.json(compile);
  const std::string handle = shell.output(compile);

  for (const char* field :
       {"handle", "kind", "arch", "toolkit", "log", "kernels", "names", "options"}) {
    CHECK(miss.at(field) == hit.at(field));
  }
  CHECK(miss.at("cached") == false);
  CHECK(hit.at("cached") == true);
  CHECK(text_of(hit.at("handle")) == handle);
  CHECK(hit.at("names").at("ops::fill<float, 4>") == hit.at("kernels").at(0));
  CHECK(shell.json({"stats"}).at("compiles") == 1);
  CHECK_THAT(shell.output({"stats"}), ContainsSubstring("hits           2 (66%)"));

  const std::string bytes = read(shell.directory / "k.cubin");
  CHECK_THAT(bytes, StartsWith("\177ELF"));
  CHECK(shell.kiln({"get", handle, "-o", "-"}).out == bytes);
  CHECK(shell.json({"inspect", handle}).at("names") == hit.at("names"));
  CHECK_THAT(Shell{no_service}.output({"inspect", shell.directory / "k.cubin"}),
             ContainsSubstring("sm_90") && ContainsSubstring("ops::fill<float, 4>"));
  CHECK(shell.json({"link", handle, "-arch", "sm_90"}).at("kernels") == hit.at("kernels"));
}

TEST_CASE("NVRTC's options pass through in every spelling, among Kiln's own", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("my inc/gain.h", "#define GAIN 3\n");
  shell.directory.write("k.cu", "#include <gain.h>\n__global__ void k(int* x) { *x = GAIN + N; }");

  const Finished first = shell.kiln(
      {"compile", "k.cu", "-arch=sm_80", "-Imy inc", "-DN=1", "-Xptxas=-v", "-opt-info=inline"});
  REQUIRE(first.status == 0);
  CHECK_THAT(first.err, ContainsSubstring("ptxas info"));

  for (const Words& words : {
           Words{"compile", "-I", "my inc", "-Xptxas", "-v", "-D", "N=1", "k.cu", "-arch", "8.0",
                 "-opt-info", "inline", "-o", "-x"},
           Words{"compile", "--include-path=my inc", "--ptxas-options", "-v", "--define-macro",
                 "N=1", "--gpu-architecture=SM_80", "--optimization-info=inline", "--emit=cubin",
                 "--", "k.cu"},
       }) {
    const Finished again = shell.kiln(words);
    CHECK(again.out == first.out);
    CHECK(again.err == first.err);
  }
  CHECK(fs::exists(shell.directory / "-x"));
  CHECK(service.stat("compiles") == 1);
}

TEST_CASE("A source comes from stdin, and code goes to stdout", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("value.h", "#define VALUE 1234567\n");

  const std::string ptx =
      shell.output({"compile", "-", "--emit", "ptx", "-o", "-"},
                   "#include \"value.h\"\n__global__ void k(int* x) { *x = VALUE; }");

  CHECK_THAT(ptx, ContainsSubstring("1234567") && !ContainsSubstring("kiln:"));
  CHECK_THAT(shell.kiln({"compile", "-"}, "").err, ContainsSubstring("is empty"));
}

TEST_CASE("Each failure has its status, its cause and valid JSON, and spares the output", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("k.cu", fill_source);
  shell.directory.write("std.cu", "#include <cstdint>\n" + fill_source);
  shell.directory.write("out", "what was there");
  const std::string main = case_path("link/main.cu");
  const std::string gone = "kiln:" + std::string(64, '0');

  struct Case {
    Words words;
    int status;
    std::string code;
    std::string cause;
  };
  const std::vector<Case> cases{
      {{"compile", case_path("encoding/latin1_err.cu")}, 1, "compile-error", "latin1_err.cu("},
      {{"compile", case_path("encoding/nul.cu")}, 1, "", "NUL"},
      {{"compile", case_path("compiler_crash.cu")}, 1, "compiler-crash", "SIGSEGV"},
      {{"compile", "std.cu", "--no-stand-ins"}, 1, "compile-error", "cstdint"},
      {{"compile", "absent\xff\n.cu"}, 1, "bad-input", "No such file"},
      {{"compile", "."}, 1, "bad-input", "directory"},
      {{"compile", "k.cu", "--depfile", "absent/k.d"}, 1, "bad-input", "absent/k.d"},
      {{"compile", main, "k.cu"}, 1, "link-error", "twice"},
      {{"compile", main, "k.cu", "--name", "nowhere"}, 1, "compile-error", "nowhere"},
      {{"link", gone}, 1, "handle-gone", gone},
      {{"link", "k.cu"}, 1, "bad-input", "k.cu"},
      {{"compile", "k.cu", "-arch=sm_999"}, 2, "bad-architecture", "sm_999"},
      {{"compile", "k.cu", "-arch=sm_80", "-arch=sm_90"}, 2, "", "sm_80"},
      {{"compile", "k.cu", "-arch=compute_90", "--emit", "cubin"}, 2, "", "--emit ptx"},
      {{"compile", "k.cu", "--jsno"}, 2, "bad-option", "--jsno"},
      {{"compile", "k.cu", "--toolkit", "9.9"}, 2, "no-toolkit", "9.9"},
      {{"compile", "k.cu", "--emit", "exe"}, 2, "bad-request", "cubin, ptx, ltoir, fatbin"},
      {{"compile", "k.cu", "--embed", "1st"}, 2, "bad-request", "1st"},
      {{"compile", "k.cu", "--name="}, 2, "bad-request", "--name"},
      {{"compile", "out"}, 2, "bad-request", "also a source"},
      {{"compile"}, 2, "bad-request", "no source"},
      {{"link", "kiln:123"}, 2, "bad-request", "kiln:123"},
  };
  for (auto [words, status, code, cause] : cases) {
    INFO(printable(join(words, " ")));
    words.insert(words.end(), {"--json", "-o", "out"});

    const Finished finished = shell.kiln(words);

    CHECK(finished.status == status);
    CHECK_THAT(finished.err, ContainsSubstring(cause));
    CHECK_THAT(text_of(boost::json::parse(finished.out).at("code")), StartsWith(code));
    CHECK(read(shell.directory / "out") == "what was there");
  }
}

TEST_CASE("Several sources are linked, each with the names that it declares", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write(
      "a.cu", "#include \"a.h\"\ntemplate <class T> __global__ void a(T* x) { *x = twice(*x); }");
  shell.directory.write("a.h", "__device__ int twice(int);");
  shell.directory.write("b.cu", R"(__device__ int twice(int x) { return 2 * x; }
                                   __device__ int unused_table[4] = {1};
                                   template <int N> __global__ void b(int* x) { *x = N; })");
  Words compile{"compile", "a.cu", "b.cu", "--name",    "b<3>", "--name",
                "a<int>",  "-o",   "k",    "--depfile", "k.d"};

  const auto whole = shell.json(compile);
  CHECK(whole.at("names").as_object().size() == 2);
  CHECK(whole.at("kernels").as_array().size() == 2);
  CHECK_THAT(read(shell.directory / "k.d"),
             StartsWith("k: a.cu") && ContainsSubstring("b.cu") && ContainsSubstring("a.h"));
  CHECK_THAT(read(shell.directory / "k"), ContainsSubstring("unused_table"));
  CHECK(shell.json(compile).at("cached") == true);

  compile.insert(compile.end(), {"--keep-kernel", "a<int>", "--prune-globals"});
  CHECK(shell.json(compile).at("kernels") == boost::json::array{whole.at("names").at("a<int>")});
  CHECK_THAT(read(shell.directory / "k"), !ContainsSubstring("unused_table"));
}

TEST_CASE("A very large output is fetched once", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("k.ptx", R"(.version 8.0
    .target sm_90
    .address_size 64
    .visible .global .b8 table[70000000] = {1};)");

  shell.output({"link", "k.ptx", "-o", "k.cubin"});

  CHECK(fs::file_size(shell.directory / "k.cubin") > 70'000'000);
  CHECK_THAT(service.get("/metrics").body,
             ContainsSubstring(R"(_count{route="/v1/artifacts/{handle}"} 0)"));
}

TEST_CASE("A prefix map keeps a directory out of line information", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("k.cu", fill_source);
  const std::string here = shell.directory.path();
  Words compile{"compile", here + "/k.cu", "-lineinfo", "--emit=ptx", "-o", "-"};

  CHECK_THAT(shell.output(compile), ContainsSubstring(here));
  compile.insert(compile.end(), {"--prefix-map", here + "=/src"});
  CHECK_THAT(shell.output(compile), ContainsSubstring("/src/k.cu") && !ContainsSubstring(here));
}

TEST_CASE("KILN_PREFIX_MAP lets two checkouts share a result with line information", "[cli]") {
  const Service service;
  const auto compile_elsewhere = [&](Words words) {
    Shell shell{service.address()};
    shell.directory.write("k.cu", fill_source);
    shell.environment["KILN_PREFIX_MAP"] =
        fmt::format("/other=/x:{}=/src", shell.directory.path().string());
    words.insert(words.begin(), {"compile", "k.cu", "-lineinfo", "--emit=ptx", "-o", "k.ptx"});
    const bool cached = shell.json(words).at("cached").as_bool();
    return std::pair{cached, read(shell.directory / "k.ptx")};
  };

  const auto [first_cached, ptx] = compile_elsewhere({});
  CHECK_FALSE(first_cached);
  CHECK_THAT(ptx, ContainsSubstring("\"/src/k.cu\""));
  CHECK(compile_elsewhere({}) == std::pair{true, ptx});
  CHECK_THAT(compile_elsewhere({"--prefix-map=.=/flag"}).second, ContainsSubstring("/flag/k.cu"));
}

TEST_CASE("A result that is plainly not what was meant comes with a warning", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("k.cu", fill_source);
  shell.directory.write("t.cu", "template <int N> __global__ void t(int* x) { *x = N; }");
  const auto stderr_of = [&](const Words& words) {
    const Finished finished = shell.kiln(words);
    CHECK(finished.status == 0);
    return finished.err;
  };

  for (const std::string kind : {"ptx", "fatbin", "ltoir"}) {
    CHECK_THAT(
        stderr_of({"compile", "k.cu", "-q", "-o", "k." + kind}),
        ContainsSubstring("holds cubin, not " + kind) && ContainsSubstring("--emit " + kind));
    CHECK(stderr_of({"compile", "k.cu", "-o", "k." + kind, "--emit", kind}) == "");
  }
  CHECK_THAT(stderr_of({"compile", "k.cu", "-dlto", "-o", "k.cubin"}), ContainsSubstring("ltoir"));
  CHECK_THAT(stderr_of({"link", "k.ltoir", "-o", "k.PTX"}), ContainsSubstring("--emit ptx"));
  CHECK(stderr_of({"compile", "k.cu", "-o", "k.cubin"}) == "");
  CHECK(stderr_of({"compile", "k.cu", "-o", "k.o"}) == "");
  const std::string handle{trim(shell.output({"compile", "k.cu"}))};
  CHECK_THAT(stderr_of({"get", handle, "-o", "k.ptx"}), ContainsSubstring("holds cubin"));

  for (const std::string kind : {"cubin", "ptx", "fatbin"}) {
    CHECK_THAT(stderr_of({"compile", "t.cu", "--emit", kind}),
               ContainsSubstring("has no kernel") && ContainsSubstring("--name"));
    CHECK(stderr_of({"compile", "t.cu", "--emit", kind, "--name", "t<1>"}) == "");
    CHECK(stderr_of({"compile", "t.cu", "--emit", kind, "-dc"}) == "");
  }
  CHECK(stderr_of({"compile", "t.cu", "--emit", "fatbin", "-dlto"}) == "");
  CHECK_THAT(stderr_of({"compile", "t.cu", "t.cu"}), ContainsSubstring("has no kernel"));
}

TEST_CASE("An output that is stdout by another name has no handle in it", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("k.cu", fill_source);

  CHECK(shell.output({"compile", "k.cu", "-o", "/dev/stdout"}) ==
        shell.output({"compile", "k.cu", "-o", "-"}));
  CHECK(shell.kiln({"compile", "k.cu", "-o", "/dev/fd/1", "--json"}).status == 2);
}

TEST_CASE("A tile kernel is not left out without a word", "[cli]") {
  const Service service{{"--toolkit", source_directory() / ".env/cuda-13.5"}};
  const Shell shell{service.address()};
  shell.directory.write("k.cu", fill_source + "__tile_global__ void tiled(int* p) { *p = 1; }\n");
  Words compile{"compile", "k.cu", "-arch=sm_100", "-std=c++20", "--enable-tile"};

  CHECK_THAT(shell.kiln(compile).err, ContainsSubstring("tile kernels are left out"));
  compile.emplace_back("--simt-only");
  CHECK(shell.kiln(compile).err == "");
}

TEST_CASE("Explain names the header that changed, and a depfile is written on hits too", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("k.cu", "#include \"a b.h\"\n" + fill_source);
  shell.directory.write("a b.h", "#define A 1\n");
  const Words explain{"explain", "k.cu", "-o", "k.cubin"};
  CHECK_THAT(shell.output(explain), StartsWith("miss"));
  CHECK_FALSE(fs::exists(shell.directory / "k.cubin"));

  shell.output({"compile", "k.cu"});
  CHECK_THAT(shell.output(explain), StartsWith("hit"));
  CHECK(shell.json({"compile", "k.cu", "--depfile", "k.d"}).at("cached") == true);
  CHECK_THAT(read(shell.directory / "k.d"), StartsWith("k.cubin: k.cu \\\n") &&
                                                ContainsSubstring("a\\ b.h\n") &&
                                                Catch::Matchers::EndsWith("a\\ b.h:\n"));

  shell.directory.write("a b.h", "#define A 2\n");
  CHECK_THAT(shell.output(explain), StartsWith("miss") && ContainsSubstring("a b.h"));
  CHECK(shell.json(explain).at("differences").at(0).at("what") == "header");
  CHECK_THAT(shell.output({"explain", "k.cu", "-DN=1"}), ContainsSubstring("option: added -DN=1"));
}

TEST_CASE("A list builds every line that can be built, and reports them in order", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("a b.cu", "template <int N> __global__ void k(int* x) { *x = N + BASE; }");
  shell.directory.write("bad.cu", "not CUDA");
  shell.directory.write("list",
                        "\xEF\xBB\xBF# Saved on Windows\r\n"
                        "'a b.cu' --name 'k<1>' -o 1.cubin\r\n\r\n"
                        "bad.cu -o bad.cubin\r\n"
                        "a\\ b.cu\t--name \"k< 2 >\" --emit ptx -o 2.ptx  # A comment");

  const Finished finished = shell.kiln({"compile", "--list", "list", "-DBASE=40", "--json"});

  CHECK(finished.status == 1);
  CHECK_THAT(finished.err, ContainsSubstring("list:4:") && !ContainsSubstring("\r"));
  const auto lines = split(finished.out, '\n');
  REQUIRE(lines.size() == 3);
  CHECK(boost::json::parse(lines[0]).at("names").as_object().contains("k<1>"));
  CHECK(boost::json::parse(lines[1]).at("code") == "compile-error");
  CHECK(boost::json::parse(lines[2]).at("kind") == "ptx");
  CHECK(fs::exists(shell.directory / "1.cubin"));
  CHECK_FALSE(fs::exists(shell.directory / "bad.cubin"));
  CHECK_THAT(read(shell.directory / "2.ptx"), ContainsSubstring(", 42;"));
}

TEST_CASE("A list with one output embeds every line in it, or leaves it as it was", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("a.cu", "#include \"h.h\"\n__global__ void a() {}");
  shell.directory.write("b.cu", "__global__ void b() {}");
  shell.directory.write("h.h", "");
  const auto build = [&](const std::string& list) {
    return shell.kiln({"compile", "--list", "-", "-o", "all.cpp", "--depfile", "all.d"}, list);
  };

  REQUIRE(build("a.cu --embed one::k\nb.cu --embed two::k").status == 0);
  const std::string text = read(shell.directory / "all.cpp");
  CHECK_THAT(text, ContainsSubstring("namespace one") && ContainsSubstring("namespace two"));
  CHECK_THAT(read(shell.directory / "all.d"),
             ContainsSubstring("all.cpp:") && ContainsSubstring("a.cu") &&
                 ContainsSubstring("b.cu") && ContainsSubstring("h.h"));

  CHECK(build("a.cu --embed k\nmissing.cu --embed m").status != 0);
  CHECK_THAT(build("a.cu").err, ContainsSubstring("stdin:1: with one -o"));
  CHECK_THAT(build("a.cu --embed k -o k.cpp").err, ContainsSubstring("stdin:1: with one -o"));
  CHECK(read(shell.directory / "all.cpp") == text);
}

TEST_CASE("A list with a faulty line builds nothing", "[cli]") {
  const auto [line, cause] = GENERATE(table<std::string, std::string>({
      {"'b.cu", "quote"},
      {"b.cu \\", "next line"},
      {"-o b", "no source"},
      {"b.cu -o ./a", "line 1 has the same output"},
      {"b.cu --emit exe", "exe"},
      {"- -o b", "stdin"},
  }));

  const Finished finished =
      Shell{no_service}.kiln({"compile", "--list", "-"}, "a.cu -o a\n" + line);

  CHECK(finished.status == 2);
  CHECK(finished.out.empty());
  CHECK_THAT(finished.err, ContainsSubstring("stdin:2: ") && ContainsSubstring(cause));
}

}  // namespace
}  // namespace kiln::test
