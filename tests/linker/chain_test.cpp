#include <catch2/generators/catch_generators.hpp>

#include "client/transport/connection.hpp"
#include "core/base/codec.hpp"
#include "tests/linker/workbench.hpp"

namespace kiln::test {
namespace {

void require_incremental_links(const Workbench& bench) {
  if (bench.version() < Version{13, 1}) SKIP("-r needs CUDA 13.1");
}

/// A kernel that sums what 49 functions give. They are linked in sevens, and then with it.
Artifact link_fifty(const Workbench& bench, Kind kind, const std::string& last_body) {
  constexpr std::size_t group = 7;
  const Words options{"-arch=sm_90", kind == Kind::ltoir ? "-dlto" : "-rdc=true"};
  std::vector<CompileRequest> requests;
  std::string declarations;
  std::string sum = "0";
  for (std::size_t i = 0; i < group * group; ++i) {
    const std::string function = fmt::format("__device__ int f{}()", i);
    const std::string body =
        i + 1 == group * group ? last_body : fmt::format("{{ return {}; }}", i);
    requests.push_back({.source = function + body, .options = options});
    declarations += function + ";";
    sum += fmt::format(" + f{}()", i);
  }
  requests.push_back(
      {.source = fmt::format("{}__global__ void k(int* p) {{ *p = {};}}", declarations, sum),
       .options = options});

  const Client client = bench.newcomer();
  const auto fragments = client.compile_all(requests);
  LinkRequest whole{.inputs = {fragments.back().value()}};
  for (std::size_t first = 0; first < group * group; first += group) {
    LinkRequest stage{.options = {"-r"}};
    for (std::size_t i = 0; i < group; ++i) stage.inputs.emplace_back(fragments[first + i].value());
    whole.inputs.emplace_back(client.link(stage).value());
  }
  return client.link(whole).value();
}

}  // namespace

TEST_CASE_PERSISTENT_FIXTURE(Workbench, "Links can be made in stages",
                             "[linker][toolkits][from-13.1]") {
  require_incremental_links(*this);
  const Kind kind = GENERATE(Kind::cubin, Kind::ltoir);
  CAPTURE(kind);
  const Artifact kernel = fragment(kind, chain::kernel, {chain::kernel_name});
  const Artifact outer = fragment(kind, chain::outer);
  const Artifact inner = fragment(kind, chain::inner);
  const Artifact offset = fragment(kind, chain::offset);
  const Artifact flat = link({kernel, outer, inner, offset}).value();

  SECTION("with the machine code and the names of one flat link") {
    const Artifact staged = chain::link_in_stages(*this, kind);
    CHECK(code(staged) == code(flat));
    CHECK(staged.names == kernel.names);
    CHECK(code(staged).size() == (kind == Kind::ltoir ? 1 : 4));
  }
  SECTION("to any depth, in any order, and through files") {
    Artifact partial = link({inner}, {"-r"}).value();
    for (const Artifact& next : {offset, kernel, outer}) {
      partial = link({bytes(partial), next}, {"-r"}).value();
      partial = link({partial}, {"-r"}).value();
      CHECK(partial.kind == kind);
    }
    CHECK(code(link({partial}).value()) == code(flat));
  }
  SECTION("each of which says what it still needs") {
    const Artifact partial = link({kernel, outer}, {"-r"}).value();
    const Artifact inspected = newcomer().inspect(partial.handle).value();

    CHECK(inspected.unresolved == Words{"_Z5inneri", "_Z6offsetv"});
    CHECK(inspected.kernels == flat.kernels);
    CHECK(link({partial, inner}, {"-r"})->unresolved == Words{"_Z6offsetv"});
    CHECK_THAT(error_of(link({named("partial", partial), inner})).message,
               ContainsSubstring(R"x("offset()", used by partial)x"));
  }
  SECTION("none of which loads while it needs something") {
    const Artifact partial = link({kernel, outer}, {"-r"}, Kind::cubin).value();
    CHECK_THAT(error_of(client.load(partial.handle)).message,
               ContainsSubstring("inner(int)") && ContainsSubstring("offset()"));
    CHECK(link({partial, inner, offset})->kernels == flat.kernels);
  }
  SECTION("none of which hides a duplicate") {
    const Artifact rival = fragment(kind, "__device__ int inner(int x) { return x; }");
    const auto duplicate = ContainsSubstring(R"x(duplicate symbol "inner(int)")x");
    CHECK_THAT(error_of(link({inner, rival}, {"-r"})).message, duplicate);
    CHECK_THAT(
        error_of(link({kernel, link({outer, inner}, {"-r"}).value(), offset, rival})).message,
        duplicate);
  }
  SECTION("across which a variable is one variable") {
    const Artifact user = fragment(kind, R"(
      extern __device__ int gain;
      __global__ void k(int* p) { *p *= gain; })");
    const Artifact owner = fragment(kind, "__device__ int gain = 5;", {"&gain"});
    const Artifact first = link({user}, {"-r"}).value();
    const Artifact staged = link({first, link({owner}, {"-r"}).value()}).value();

    CHECK(first.unresolved == Words{"gain"});
    CHECK(staged.names == owner.names);
    CHECK(code(staged) == code(link({user, owner}).value()));
  }
  SECTION("of which only the last can be pruned") {
    const auto pruned = link({kernel}, {"-r", "-kernels-used=scale"});
    CHECK_THAT(pruned ? pruned->log : pruned.error().message, ContainsSubstring("the last link"));
  }
  SECTION("and the last adds the device runtime") {
    const Artifact partial = link({fragment(kind, read_case("device_launch.cu"))}, {"-r"}).value();
    CHECK_FALSE(partial.unresolved.empty());
    CHECK(link({partial})->kernels == Words{"_Z4leafPi", "k"});
  }
}

TEST_CASE_METHOD(Workbench, "Changing one fragment of fifty redoes it and the links above it",
                 "[linker]") {
  require_incremental_links(*this);
  const auto work_for = [&](const std::string& last_body) {
    const auto compiles = service.stat("compiles");
    const auto links = service.stat("links");
    CHECK(link_fifty(*this, Kind::ltoir, last_body).kernels.size() == 1);
    return fmt::format("{} compiles, {} links", service.stat("compiles") - compiles,
                       service.stat("links") - links);
  };

  CHECK(work_for("{ return 100; }") == "50 compiles, 8 links");
  CHECK(work_for("{ return 200; }") == "1 compiles, 2 links");
  CHECK(work_for("{ return 200; }  // The same code.") == "1 compiles, 0 links");
  CHECK(work_for("{ return 100; }") == "0 compiles, 0 links");
}

TEST_CASE("One service serves several toolkits, and shares nothing between them", "[linker]") {
  const std::filesystem::path installed = source_directory() / ".env";
  if (!exists(installed / "cuda-12.9")) SKIP("./dev test installs the other toolkits");
  const Workbench bench{{"--toolkit", installed / "cuda-12.9", "--toolkit", toolkit_directory(),
                         "--toolkit", installed / "cuda-13.5"}};
  const auto compile = [&](const char* name, const char* toolkit, Kind kind = Kind::ltoir,
                           const char* arch = "-arch=sm_90") {
    return bench.client.compile({.source = read_case(fmt::format("link/{}", name)),
                                 .options = {arch, kind == Kind::ltoir ? "-dlto" : "-rdc=true"},
                                 .toolkit = toolkit});
  };
  const auto link_with = [&](const char* toolkit, const Artifact& input, Words options = {}) {
    return bench.client.link(
        {.inputs = {input}, .options = std::move(options), .toolkit = toolkit});
  };

  for (const char* toolkit : {"12.9", "13.2", "13.5"}) {
    const Artifact kernel = compile("main.cu", toolkit).value();
    const Artifact linked = bench.link({kernel, compile("lib.cu", toolkit).value()}).value();
    CHECK_FALSE(kernel.cached);
    CHECK_FALSE(linked.cached);
    CHECK(kernel.toolkit == toolkit);
    CHECK(linked.toolkit == toolkit);
  }

  const Artifact old = compile("lib.cu", "12.9").value();
  const Artifact middle = compile("lib.cu", "13.2", Kind::cubin).value();
  CHECK_FALSE(link_with("13.2", middle, {"-r"})->cached);
  CHECK_FALSE(link_with("13.5", middle, {"-r"})->cached);
  CHECK(compile("lib.cu", "", Kind::cubin, "-arch=sm_70")->toolkit == "12.9");

  const auto names = [](const char* first, const char* second) {
    return Catch::Matchers::Matches(fmt::format("(?=.*{}).*{}.*", first, second));
  };
  CHECK_THAT(error_of(link_with("13.5", old)).message, names("12.9", "13.5"));
  CHECK_THAT(error_of(link_with("12.9", middle)).message, names("13.2", "12.9"));
  CHECK_THAT(error_of(link_with("12.9", old, {"-r"})).message, names("13.1", "12.9"));
  CHECK_THAT(error_of(link_with("12.4", old)).message, names("12.4", "12.9"));
  const std::string newer = bench.bytes(compile("lib.cu", "13.5").value());
  CHECK_THAT(error_of(bench.client.link({.inputs = {newer}, .toolkit = "13.2"})).message,
             names("13.3 or later", "13.2"));

  const Artifact pack = link_with("13.2", compile("main.cu", "13.2").value(), {"-r"}).value();
  CHECK(bench.link({pack, compile("lib.cu", "13.5").value()})->toolkit == "13.5");

  const auto chosen_for = [&](Version driver, Kind emit) {
    const char* target = emit == Kind::ptx ? "-arch=compute_90" : "-arch=sm_90";
    const std::string request = encode(protocol::CompileRequest{{.source = read_case("link/lib.cu"),
                                                                 .options = {target},
                                                                 .emit = emit,
                                                                 .toolkit = {.driver = driver}}});
    const auto reply =
        Connection{bench.service.settings()}.call({Method::post, "/v1/compile", request});
    return std::get<protocol::Answer>(*decode<protocol::Reply>(*reply))
        .products.at(0)
        .record.toolkit;
  };
  CHECK(chosen_for({}, Kind::cubin) == "13.5");
  CHECK(chosen_for({12, 4}, Kind::cubin) == "12.9");
  CHECK(chosen_for({13, 0}, Kind::cubin) == "13.5");
  CHECK(chosen_for({13, 3}, Kind::ptx) == "13.2");
}

}  // namespace kiln::test
