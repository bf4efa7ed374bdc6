#include <catch2/generators/catch_generators.hpp>

#include "core/base/limits.hpp"
#include "core/binary/inspect.hpp"
#include "tests/linker/workbench.hpp"

namespace kiln::test {
namespace {

const std::string caller = read_case("link/main.cu");
const std::string doubler = read_case("link/lib.cu");
const std::string tripler = read_case("link/lib2.cu");

auto any_form() {
  return Catch::Generators::values({Kind::cubin, Kind::ptx, Kind::ltoir});
}

/// The message of a link that must have failed by the caller's fault.
std::string refusal(const Result<Artifact>& result) {
  const Error error = error_of(result);
  INFO(to_string(error));
  CHECK(fault_of(error.code) == Fault::input);
  CHECK(error.code != ErrorCode::internal);
  CHECK(error.code != ErrorCode::compiler_crash);
  return error.message;
}

Words globals_in(const std::string& cubin) {
  return globals_of(read_cubin(cubin).value().symbols);
}

}  // namespace

TEST_CASE_PERSISTENT_FIXTURE(Workbench, "Every kind of input links", "[linker][toolkits]") {
  const Artifact kernel = fragment(Kind::cubin, caller);

  SECTION("a cubin, PTX and LTO-IR in any mix, by handle or as bytes") {
    const Artifact first = fragment(GENERATE(any_form()), caller);
    const Artifact second = fragment(GENERATE(any_form()), doubler);
    CAPTURE(first.kind, second.kind);

    const Artifact linked = link({first, second}).value();

    CHECK(linked.kind == Kind::cubin);
    CHECK(linked.arch == "sm_90");
    CHECK(linked.kernels == Words{"k"});
    CHECK(linked.unresolved.empty());
    CHECK(linked.log.empty());
    CHECK(code(link({bytes(first), bytes(second)}).value()) == code(linked));
  }
  SECTION("all that nvcc makes, fatbins, host objects and static libraries too") {
    const std::string name = GENERATE("twice.cubin", "twice.ptx", "twice.ltoir", "twice.fatbin",
                                      "twice.o", "twice_lto.o");
    const auto expected = code(link({kernel, fragment(Kind::cubin, doubler)}).value());
    const auto linked = code(link({kernel, made_by_nvcc(version(), name)}).value());

    CHECK(linked.at("k") == expected.at("k"));
    CHECK_FALSE(linked.at("twice").empty());
    CHECK(link({made_by_nvcc(version(), "libboth.a")})->kernels == Words{"k"});
  }
  SECTION("a file, whatever it is called and however its PTX was saved") {
    const std::string ptx = bytes(fragment(Kind::ptx, doubler));
    std::string from_windows = "\xef\xbb\xbf";
    for (const char c : ptx) from_windows += c == '\n' ? "\r\n" : std::string{c};
    const TempDir directory;
    const auto file = LinkInput::file(directory.write("lib.cubin", from_windows));

    CHECK(link({kernel, file.value()})->handle == link({kernel, ptx})->handle);
  }
  SECTION("LTO-IR that was built for a lower architecture") {
    const Artifact portable = fragment(Kind::ltoir, doubler, {}, "sm_75");
    CHECK(link({fragment(Kind::ltoir, caller), portable})->arch == "sm_90");
  }
  SECTION("the device runtime, just when a kernel launches a kernel") {
    const Artifact launcher = fragment(GENERATE(any_form()), read_case("device_launch.cu"));
    CAPTURE(launcher.kind);
    if (service.get("/v1/toolkits").body.find("libcudadevrt.a is missing") != std::string::npos) {
      // NVIDIA's early wheels leave it out.
      CHECK(version() < Version{12, 9});
      CHECK_THAT(error_of(link({launcher})).log, ContainsSubstring("no usable libcudadevrt.a"));
      return;
    }
    const Artifact linked = link({launcher}).value();

    CHECK(linked.kernels == Words{"_Z4leafPi", "k"});
    CHECK(linked.unresolved.empty());
    CHECK(code(link({kernel, fragment(Kind::cubin, doubler)}).value()).size() == 2);
  }
}

TEST_CASE_PERSISTENT_FIXTURE(Workbench, "A link gives what was asked for", "[linker][toolkits]") {
  const std::vector<LinkInput> both{fragment(Kind::ltoir, caller), fragment(Kind::ltoir, doubler)};

  SECTION("PTX, optimised across its inputs") {
    const Artifact ptx = link(both, {}, Kind::ptx).value();
    CHECK_THAT(bytes(ptx), ContainsSubstring(".entry k(") && !ContainsSubstring("call"));
    CHECK(link(both, {"-lto", "-ptx"})->handle == ptx.handle);
  }
  SECTION("the same from the cache, under any labels and in any spelling") {
    const Artifact first = link(both, {"-arch=sm_90", "-maxrregcount=40", "-verbose"}).value();
    const auto links = service.stat("links");
    const Artifact again = newcomer()
                               .link({.inputs = {named("a", both[0]), named("b", both[1])},
                                      .options = {"-v", "--maxrregcount", "40", "-arch=9.0"}})
                               .value();

    CHECK_FALSE(first.cached);
    CHECK(again.cached);
    CHECK(again.handle == first.handle);
    CHECK_THAT(again.log, ContainsSubstring("registers"));
    CHECK(service.stat("links") == links);
  }
  SECTION("with each option that nvJitLink documents") {
    const auto [option, first] =
        GENERATE(table<std::string, Version>({{"-maxrregcount=32", {}},
                                              {"-time", {}},
                                              {"-g", {}},
                                              {"-lineinfo", {}},
                                              {"-ftz=1", {}},
                                              {"-prec-div=0", {}},
                                              {"-prec-sqrt=0", {}},
                                              {"-fma=0", {}},
                                              {"-optimize-unused-variables", {}},
                                              {"-Xptxas=-O1", {}},
                                              {"-kernels-used=k", {12, 2}},
                                              {"-variables-used=v", {12, 2}},
                                              {"-O0", {12, 3}},
                                              {"-O3", {12, 3}},
                                              {"-split-compile=2", {12, 3}},
                                              {"-split-compile-extended=2", {12, 3}},
                                              {"-jump-table-density=50", {12, 3}},
                                              {"-no-cache", {12, 5}},
                                              {"-Ofc=max", {12, 5}},
                                              {"-device-stack-protector", {12, 6}}}));
    CAPTURE(option);
    if (version() < first) {
      CHECK_THAT(error_of(link(both, {option})).message,
                 ContainsSubstring("nvJitLink") && ContainsSubstring(to_string(version())));
      return;
    }
    const Artifact linked = link(both, {option}).value();

    CHECK_THAT(join(linked.options, " "), ContainsSubstring(option));
    CHECK(linked.kernels == Words{"k"});
  }
  SECTION("or names the option that nvJitLink does not know") {
    const Error error = error_of(link(both, {"-frobnicate"}));
    CHECK(error.code == ErrorCode::bad_option);
    CHECK_THAT(error.message, ContainsSubstring("-frobnicate"));
  }
}

TEST_CASE_PERSISTENT_FIXTURE(Workbench, "A fatbin holds each target that was asked for",
                             "[linker][toolkits][from-12.4]") {
  SECTION("a fatbin whose architectures are cached one by one") {
    CompileRequest request{.source = read_case("names.cu"),
                           .names = {"ops::fill<float, 4>"},
                           .options = {"-arch=sm_80", "-arch=sm_90"},
                           .emit = Kind::fatbin};
    const auto compiles = service.stat("compiles");
    CHECK(client.compile(request)->arch == "sm_80,sm_90");
    request.options.emplace_back("-arch=compute_90");
    const Artifact wider = newcomer().compile(request).value();

    CHECK(service.stat("compiles") == compiles + 3);
    CHECK(inspect_binary(bytes(wider))->arch == "sm_80,sm_90,compute_90");
    CHECK(wider.kernels == Words{wider.names.at("ops::fill<float, 4>")});
  }
  SECTION("a fatbin of several sources, or of one link for each target") {
    const std::vector<LinkInput> both{fragment(Kind::ltoir, caller, {}, "sm_80"),
                                      fragment(Kind::ltoir, doubler, {}, "sm_80")};
    const LinkRequest request{.options = {"-arch=sm_80", "-arch=sm_90"}, .emit = Kind::fatbin};
    for (const Artifact& fatbin :
         {client.build({{.source = caller}, {.source = doubler}}, request).value(),
          link(both, request.options, Kind::fatbin).value()}) {
      const Record content = inspect_binary(bytes(fatbin)).value();
      CHECK(content.arch == "sm_80,sm_90");
      CHECK(content.kernels == Words{"k"});
      CHECK(content.unresolved.empty());
    }
  }
}

TEST_CASE_PERSISTENT_FIXTURE(Workbench, "A link that is not sound gives no handle",
                             "[linker][toolkits]") {
  const Artifact kernel = fragment(Kind::cubin, caller);

  SECTION("an undefined function") {
    const Kind kind = GENERATE(any_form());
    CAPTURE(kind);
    CHECK(refusal(link({named("main", fragment(kind, caller))})) ==
          R"(undefined symbol "twice", used by main)");
    CHECK_THAT(refusal(link({fragment(kind, chain::kernel, {chain::kernel_name})})),
               ContainsSubstring("outer(int)") && ContainsSubstring("offset()"));
  }
  SECTION("an undefined function, in PTX output") {
    CHECK_THAT(refusal(link({fragment(Kind::ltoir, caller)}, {}, Kind::ptx)),
               ContainsSubstring(R"(undefined symbol "twice")"));
  }
  SECTION("an undefined variable") {
    const Artifact reader = fragment(GENERATE(any_form()), R"(
      namespace tuning { extern __device__ int gain; }
      __global__ void k(int* p) { *p = tuning::gain; })");
    CAPTURE(reader.kind);
    CHECK_THAT(refusal(link({reader})), ContainsSubstring(R"(undefined symbol "tuning::gain")"));
  }
  SECTION("a duplicate function") {
    const Artifact first = fragment(GENERATE(any_form()), doubler);
    const Artifact second = fragment(GENERATE(any_form()), tripler);
    const Artifact user = fragment(GENERATE(Kind::cubin, Kind::ltoir), caller);
    CAPTURE(first.kind, second.kind, user.kind);
    CHECK(refusal(link({user, named("lib", first), named("lib2", second)})) ==
          R"(duplicate symbol "twice", defined in lib and lib2)");
  }
  SECTION("a duplicate variable") {
    const Artifact first = fragment(GENERATE(any_form()), R"(
      __device__ int gain = 2;
      __global__ void k(int* p) { *p = gain; })");
    const Artifact second = fragment(GENERATE(any_form()), "__device__ int gain = 3;");
    CAPTURE(first.kind, second.kind);
    CHECK_THAT(refusal(link({first, second})), ContainsSubstring(R"(duplicate symbol "gain")"));
  }
  SECTION("a duplicate in a static library, by its member") {
    CHECK_THAT(refusal(link({fragment(GENERATE(any_form()), tripler),
                             named("libboth.a", made_by_nvcc(version(), "libboth.a"))})),
               ContainsSubstring("duplicate") && ContainsSubstring("libboth.a(twice.o)"));
  }
  SECTION("an input that is cut short") {
    for (const std::string& whole :
         {bytes(fragment(Kind::cubin, doubler)), bytes(fragment(Kind::ltoir, doubler)),
          made_by_nvcc(version(), "twice.fatbin"), made_by_nvcc(version(), "twice.o"),
          made_by_nvcc(version(), "libboth.a")}) {
      for (const std::size_t size :
           {std::size_t{0}, std::size_t{9}, whole.size() / 2, whole.size() - 40}) {
        CAPTURE(inspect_binary(whole)->kind, size);
        CHECK_THAT(refusal(link({kernel, named("cut", whole.substr(0, size))})),
                   ContainsSubstring("cut"));
      }
    }
    const std::string ptx = bytes(fragment(Kind::ptx, doubler));
    CHECK_THAT(refusal(link({kernel, named("lib.ptx", ptx.substr(0, ptx.rfind('}')))})),
               ContainsSubstring("lib.ptx"));
  }
  SECTION("an input that is not device code") {
    CHECK_THAT(refusal(link({kernel, named("lib.cu", doubler)})),
               ContainsSubstring("lib.cu: the input is not a cubin"));
  }
  SECTION("another architecture") {
    const std::string arch = GENERATE("sm_80", "sm_90a", "sm_100");
    if (arch == "sm_100" && version() < Version{12, 8}) return;
    CHECK_THAT(refusal(link({kernel, named("lib", fragment(Kind::cubin, doubler, {}, arch))},
                            {"-arch=sm_90"})),
               ContainsSubstring("lib was built for " + arch) && ContainsSubstring("for sm_90"));
  }
  SECTION("a -kernels-used that matches nothing") {
    const Kind kind = GENERATE(any_form());
    if (kind == Kind::ltoir && version() < Version{12, 2}) return;
    CHECK_THAT(refusal(link({fragment(kind, caller), fragment(kind, doubler)},
                            {"-kernels-used=k", "-kernels-used=typo"})),
               ContainsSubstring("-kernels-used=typo"));
  }
  SECTION("an input that the output would leave out") {
    const LinkInput optimised = fragment(Kind::ltoir, doubler);
    const Artifact finished =
        client.compile({.source = "__global__ void g() {}", .options = {"-arch=sm_90"}}).value();
    const auto left_out = Catch::Matchers::Matches("lost .* leave it out.*");

    CHECK_THAT(refusal(link({named("lost", kernel), optimised}, {}, Kind::ptx)), left_out);
    CHECK_THAT(refusal(link({named("lost", made_by_nvcc(version(), "finished.o")), optimised})),
               left_out);
    CHECK_THAT(refusal(link({named("lost", finished), optimised})),
               ContainsSubstring("lost is a finished program"));
    CHECK_THAT(
        refusal(link({named("lost", made_by_nvcc(version(), "finished.fatbin")), optimised})),
        ContainsSubstring("lost is a finished program"));
    if (version() >= Version{13, 1}) {
      CHECK_THAT(refusal(link({named("lost", kernel), optimised}, {"-r"})), left_out);
    }
  }
  SECTION("a handle that was never here") {
    const Error error = error_of(link({kernel, named("old", Handle{})}));
    CHECK(error.code == ErrorCode::handle_gone);
    CHECK_THAT(error.message, ContainsSubstring("old"));
  }
}

TEST_CASE_PERSISTENT_FIXTURE(Workbench, "Pruning drops only what the caller gave up",
                             "[linker][toolkits][from-12.3]") {
  const Kind kind = GENERATE(any_form());
  CAPTURE(kind);
  const Artifact unit = fragment(kind, R"(
    __device__ int on_device = 1, on_host = 2, spare = 3;
    template <int N> __global__ void add(int* p) { *p = N + on_device++; }
    extern "C" __global__ void first(int* p) { *p = 1; }
    extern "C" __global__ void first_of_many(int* p) { *p = 2; })",
                                 {"add<1>", "add<2>", "&on_host"});
  const Words all_globals{"on_device", "on_host", "spare"};

  SECTION("nothing, unasked") {
    const Artifact linked = link({unit}).value();
    CHECK(linked.kernels.size() == 4);
    CHECK(globals_in(bytes(linked)) == all_globals);
  }
  SECTION("kernels, and with them no global") {
    const Artifact linked =
        client.link({.inputs = {unit}, .keep_kernels = Words{"add<2>"}}).value();
    CHECK(linked.kernels == Words{unit.names.at("add<2>")});
    CHECK_FALSE(linked.names.contains("add<1>"));
    CHECK(globals_in(bytes(linked)) == all_globals);
  }
  SECTION("globals that no code uses, and with them no kernel") {
    const Artifact linked =
        client.link({.inputs = {unit}, .keep_globals = Words{"on_host"}}).value();
    CHECK(linked.kernels.size() == 4);
    if (kind == Kind::ltoir) {
      CHECK(globals_in(bytes(linked)) == Words{"on_device", "on_host"});
    } else {
      CHECK(globals_in(bytes(linked)) == all_globals);
      CHECK_THAT(linked.log, ContainsSubstring("all globals stay"));
    }
  }
  SECTION("and a name that is not there is an error") {
    CHECK_THAT(refusal(client.link({.inputs = {unit}, .keep_kernels = Words{"firs"}})),
               ContainsSubstring(R"(no kernel "firs")"));
    CHECK_THAT(refusal(client.link({.inputs = {unit}, .keep_globals = Words{"gain"}})),
               ContainsSubstring(R"(no global "gain")"));
  }
}

TEST_CASE_METHOD(Workbench,
                 "A fatbin of 100 MiB comes out and goes in, and a far larger input does not",
                 "[linker][limits]") {
  const std::string table = fmt::format(
      ".version 8.0\n"
      ".target sm_90\n"
      ".address_size 64\n"
      ".visible .global .b8 table[{}] = {{1}};\n"
      ".visible .entry k() {{ ret; }}\n",
      100 * limits::mib);
  const std::string fatbin = bytes(link({table}, {"-arch=sm_90", "-r"}, Kind::fatbin).value());

  CHECK(fatbin.size() > 100 * limits::mib);
  CHECK(link({fatbin})->kernels == Words{"k"});
  CHECK_THAT(refusal(link({std::string(limits::blob_bytes + 1, 'a')})),
             ContainsSubstring("256 MiB"));
}

TEST_CASE_METHOD(Workbench, "A pruned CUB kernel sheds its unused constants", "[linker]") {
  const CompileRequest unit{.source = R"(
    #include <cub/block/block_reduce.cuh>
    extern "C" __global__ void sum(int* p) {
      __shared__ cub::BlockReduce<int, 128>::TempStorage storage;
      const int total = cub::BlockReduce<int, 128>(storage).Sum(p[threadIdx.x]);
      if (threadIdx.x == 0) *p = total;
    })",
                            .options = {"-arch=sm_90", "-dlto"}};

  const Artifact whole = client.build({unit}, {}).value();
  const Artifact pruned = client.build({unit}, {.keep_globals = Words{}}).value();

  CHECK(globals_in(bytes(whole)).size() > 100);
  CHECK(globals_in(bytes(pruned)).empty());
  CHECK(code(pruned).at("sum") == code(whole).at("sum"));
}

}  // namespace kiln::test
