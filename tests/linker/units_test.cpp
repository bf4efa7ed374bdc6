// Several units in one program: each keeps its own symbols and its own arithmetic.

#include <catch2/generators/catch_generators.hpp>

#include "client/gpu/device.hpp"
#include "tests/linker/workbench.hpp"
#include "tests/support/gpu.hpp"

namespace kiln::test {
namespace {

std::string body_of(const std::string& ptx, const std::string& kernel) {
  const std::size_t start = ptx.find(fmt::format(".entry {}(", kernel));
  REQUIRE(start != std::string::npos);
  return ptx.substr(start, ptx.find("\n}", start) - start);
}

const std::string map_source = R"(
  #include "step.h"
  template <class F> __global__ void map(int* p) { *p = F{}(*p); }
  namespace { struct Op { __device__ int operator()(int x) const { return x + STEP; } }; })";

/// Two units named op.cu that add 1111 and 2222, and differ in nothing but `where`.
std::vector<CompileRequest> units_of_one_name(const TempDir& disk, std::string_view where) {
  std::vector<CompileRequest> units;
  for (const std::string step : {"1111", "2222"}) {
    const std::string definition = fmt::format("#define STEP {}\n", step);
    disk.write(step + "/step.h", where == "header" ? definition : "");
    units.push_back({.source = (where == "source" ? definition : "") + map_source,
                     .path = disk / (step + "/op.cu"),
                     .names = {"map<Op>"},
                     .options = {"-dlto", where == "option" ? "-DSTEP=" + step : ""}});
  }
  return units;
}

TEST_CASE("Units of one base name keep their anonymous namespaces apart", "[linker][toolkits]") {
  const std::string where = GENERATE("source", "header", "option");
  CAPTURE(where);
  const Workbench bench;
  const TempDir disk;
  auto units = units_of_one_name(disk, where);
  for (CompileRequest& unit : units) unit.options.emplace_back("-arch=sm_90");
  const Artifact add = bench.client.compile(units[0]).value();
  const Artifact other = bench.client.compile(units[1]).value();

  const std::string ptx = bench.bytes(bench.link({add, other}, {}, Kind::ptx).value());

  CHECK_THAT(body_of(ptx, add.names.at("map<Op>")), ContainsSubstring("1111"));
  CHECK_THAT(body_of(ptx, other.names.at("map<Op>")), ContainsSubstring("2222"));
  CHECK(Workbench{}.client.compile(units[0]).value().handle == add.handle);
}

TEST_CASE("Units of one base name each run their own code", "[linker][gpu]") {
  require_gpu();
  const Workbench bench;
  const TempDir disk;
  const auto parts = bench.client.compile_all(units_of_one_name(disk, "header"));
  const Artifact linked = bench.link({parts[0].value(), parts[1].value()}).value();
  const Library library = bench.client.load(linked.handle).value();
  const DeviceArray<int> x{{0}};

  for (const auto& part : parts) {
    library.kernel(part->names.at("map<Op>")).value().launch({}, x.data()).value();
  }
  CHECK(x.read().front() == 3333);
}

TEST_CASE("A name leads to a kernel in all of a fatbin, also if each target reads other headers",
          "[linker]") {
  const Workbench bench;
  const TempDir disk;
  disk.write("step.h", "#if __CUDA_ARCH__ >= 900\n#include \"new.h\"\n#endif\n#define STEP 1\n");
  disk.write("new.h", "");
  CompileRequest unit{.source = map_source,
                      .path = disk / "op.cu",
                      .names = {"map<Op>"},
                      .options = {"-arch=sm_80", "-arch=sm_90"}};

  const Artifact built = bench.client.build({unit}, {.emit = Kind::fatbin}).value();
  unit.emit = Kind::fatbin;
  const Artifact compiled = bench.client.compile(unit).value();

  for (const Artifact& fatbin : {built, compiled}) {
    CHECK(fatbin.kernels == Words{fatbin.names.at("map<Op>")});
  }
}

CompileRequest dividing(const std::string& kernel, Words options) {
  options.insert(options.end(), {"-arch=sm_90", "-dlto"});
  return {.source = fmt::format("extern \"C\" __global__ void {}(float* p) {{ p[0] = p[1] / p[2]; "
                                "p[3] = p[4] * p[5] + p[6]; }}",
                                kernel),
          .options = std::move(options)};
}

TEST_CASE("One unit's fast math does not spread to another", "[linker][toolkits]") {
  const Workbench bench;
  const CompileRequest fast = dividing("fast", {"--use_fast_math"});
  const CompileRequest exact = dividing("exact", GENERATE(Words{}, Words{"--prec-div=true"}));
  const LinkRequest to_ptx{.emit = Kind::ptx};

  for (const auto& built :
       {bench.client.build({fast, exact}, to_ptx), bench.client.build({exact, fast}, to_ptx),
        bench.client.build({fast},
                           {.inputs = {bench.client.compile(exact).value()}, .emit = Kind::ptx})}) {
    const std::string ptx = bench.bytes(built.value());
    CHECK_THAT(body_of(ptx, "exact"), ContainsSubstring("div.rn.f32") && !ContainsSubstring("ftz"));
    CHECK_THAT(body_of(ptx, "fast"), ContainsSubstring("div.approx.ftz.f32"));
    CHECK_THAT(built->log, ContainsSubstring("differ in --ftz"));
  }
}

TEST_CASE("An LTO link gets the options that all units share, and any unit's restrictions",
          "[linker]") {
  const Workbench bench;
  const auto build = [&](Words first, Words second) {
    return bench.client
        .build({dividing("a", std::move(first)), dividing("b", std::move(second))},
               {.emit = Kind::ptx})
        .value();
  };

  const Artifact agreed = build({"--use_fast_math"}, {"--ftz=true", "--use_fast_math"});
  CHECK_THAT(body_of(bench.bytes(agreed), "b"), ContainsSubstring("fma.rn.ftz.f32"));
  CHECK(agreed.log == "");

  const Artifact restricted = build({"--maxrregcount=64"}, {"--fmad=false", "--maxrregcount=40"});
  CHECK_THAT(body_of(bench.bytes(restricted), "b"), !ContainsSubstring("fma"));
  CHECK(contains(restricted.options, "-maxrregcount=40"));
  CHECK_THAT(restricted.log, ContainsSubstring("--fmad") && ContainsSubstring("--maxrregcount"));
}

TEST_CASE("A link that runs beside its caller gives what one that is waited for gives",
          "[linker]") {
  const Workbench bench;
  const Artifact caller = bench.fragment(Kind::ltoir, read_case("link/main.cu"));
  const Artifact callee = bench.fragment(Kind::ltoir, read_case("link/lib.cu"));

  // The client and the request are both gone by the time it runs.
  auto whole = bench.newcomer().link_async({.inputs = {caller, callee}});
  auto lacking = bench.newcomer().link_async({.inputs = {caller}});

  CHECK(whole.get().value().handle == bench.link({caller, callee}).value().handle);
  CHECK(error_of(lacking.get()).code == ErrorCode::link_error);
}

TEST_CASE("A link that runs beside its caller takes the caller's GPU only as a default",
          "[linker]") {
  const auto [kind, target] =
      GENERATE(std::pair{Kind::cubin, "sm_80"}, std::pair{Kind::ltoir, "sm_90"});
  const Workbench bench;
  const LinkRequest request{
      .inputs = {bench.fragment(kind, read_case("link/main.cu"), {}, "sm_80"),
                 bench.fragment(kind, read_case("link/lib.cu"), {}, "sm_80")}};
  const CallersGpu gpu{Gpu{.arch = {.number = 90}}};

  const Artifact beside = bench.newcomer().link_async(request).get().value();

  CHECK(beside.arch == target);
  CHECK(beside.handle == bench.newcomer().link(request).value().handle);
}

TEST_CASE("Blanks around a link option change nothing in a build", "[linker]") {
  const Workbench bench;
  const auto build = [&](Words options) {
    return bench.client.build(
        {{.source = read_case("link/main.cu")}, {.source = read_case("link/lib.cu")}},
        {.options = std::move(options)});
  };

  CHECK(build({" -arch", "sm_80", "", "-maxrregcount\t", " 40"}).value().handle ==
        build({"-arch=sm_80", "-maxrregcount=40"}).value().handle);
  CHECK_THAT(error_of(build({" -arch"})).message, ContainsSubstring("-arch needs a value"));
}

}  // namespace
}  // namespace kiln::test
