#include <catch2/generators/catch_generators.hpp>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/binary/inspect.hpp"
#include "linker/linker.hpp"
#include "linker/policy/input_names.hpp"
#include "linker/policy/mitigation.hpp"
#include "linker/policy/pruning.hpp"
#include "tests/linker/bare_library.hpp"
#include "tests/linker/workbench.hpp"

namespace kiln::test {
namespace {

Record record(Kind kind, std::string arch = "sm_90", std::string toolkit = "13.0") {
  return {.kind = kind, .arch = std::move(arch), .toolkit = std::move(toolkit)};
}

LinkSpec spec_of(const Words& options, std::optional<Kind> emit = {}) {
  return {.options = parse_link_options(options).value(), .emit = emit};
}

Result<LinkPlan> decide(const LinkSpec& spec, const std::vector<Record>& inputs,
                        Version version = {13, 5}) {
  return decide_link(spec, inputs, {version, version});
}

Words options_of(const Result<LinkPlan>& plan) {
  return plan.value().steps.at(0).options;
}

}  // namespace

TEST_CASE("Link options mean the same in every spelling", "[linker]") {
  const Words spelling =
      GENERATE(Words{"-arch=sm_90", "-lto", "-r", "-O3", "-fma=0", "-maxrregcount=32", "-lineinfo"},
               Words{"--generate-line-info", "--maxrregcount", "032", "--fmad=false", "-O=3",
                     "-dlto", "--relocatable-link", "--gpu-architecture", "9.0"},
               Words{"-O0", "-O3", " -r", "-r", "", "-lto\r", "-arch=90", "-arch=SM_90", "-fma",
                     "0", "-maxrregcount=64", "-maxrregcount=32", "-lineinfo"});
  CHECK(options_of(decide(spec_of(spelling), {record(Kind::ltoir)}, {13, 6})) ==
        Words{"-arch=sm_90", "-lto", "-r", "-O3", "-fma=0", "-lineinfo", "-maxrregcount=32"});
}

TEST_CASE("A malformed link option is refused by name", "[linker]") {
  const auto [word, named] = GENERATE(table<std::string, std::string>({
      {"-maxrregcount=many", "many"},
      {"-ftz=2", "-ftz"},
      {"-r=1", "no value"},
      {"-kernels-used", "needs a value"},
      {"-Xptxas=", "-Xptxas"},
      {"a.cubin", "a.cubin"},
      {std::string{"-g\0-r", 5}, "NUL"},
  }));
  const Error error = error_of(parse_link_options(Words{word}));
  CHECK(error.code == ErrorCode::bad_option);
  CHECK_THAT(error.message, ContainsSubstring(named));
}

TEST_CASE("Only an incremental LTO link before 13.6 gets -no-cache, and gets it once", "[linker]") {
  enum class Incremental : std::uint8_t { refused, mitigated, sound };
  const auto [version, incremental] = GENERATE(table<Version, Incremental>({
      {{13, 0}, Incremental::refused},
      {{13, 1}, Incremental::mitigated},
      {{13, 5}, Incremental::mitigated},
      {{13, 6}, Incremental::sound},
      {{14, 0}, Incremental::sound},
  }));
  const bool relocatable = GENERATE(false, true);
  const bool lto = GENERATE(false, true);
  const bool says_lto = GENERATE(false, true);
  const Words callers_own = GENERATE(Words{}, Words{"-no-cache"}, Words{"--no-cache", "-no-cache"});
  Words asked = callers_own;
  if (relocatable) asked.emplace_back("-r");
  if (says_lto) asked.emplace_back("-lto");
  CAPTURE(to_string(version), asked, lto);

  const Record input =
      record(lto ? Kind::ltoir : Kind::cubin, "sm_90", std::to_string(version.major));
  const auto plan = decide(spec_of(asked), {input}, version);

  if (relocatable && incremental == Incremental::refused) {
    CHECK(error_of(plan).code == ErrorCode::unsupported);
    CHECK_THAT(plan.error().message, ContainsSubstring("13.1") && ContainsSubstring("13.0"));
    return;
  }
  const Words given = options_of(plan);
  const bool mitigated = relocatable && lto && incremental == Incremental::mitigated;
  CHECK(std::ranges::count(given, "-no-cache") == (mitigated || !callers_own.empty() ? 1 : 0));
  CHECK(contains(given, "-r") == relocatable);
  CHECK(contains(given, "-lto") == lto);
}

TEST_CASE("The mitigation leaves other lists of options as they are", "[linker]") {
  const Words incremental{"-no-cache", "-r", "--no-cache", "-dlto"};
  CHECK(with_mitigation(incremental, {13, 1}) == Words{"-r", "-dlto", "-no-cache"});
  CHECK(with_mitigation(incremental, {13, 6}) == incremental);
  CHECK(with_mitigation({"-lto", "-g"}, {13, 2}) == Words{"-lto", "-g"});
}

TEST_CASE("An incremental LTO link gives LTO-IR unless a cubin is asked for", "[linker]") {
  const std::vector inputs{record(Kind::ltoir)};
  const LinkPlan packed = decide(spec_of({"-r"}), inputs, {13, 3}).value();
  const LinkPlan merged = decide(spec_of({"-r"}), inputs, {13, 4}).value();

  CHECK(packed.output == Kind::ltoir);
  CHECK(packed.steps.at(0).packs);
  CHECK(merged.output == Kind::ltoir);
  CHECK_FALSE(merged.steps.at(0).packs);
  CHECK(decide(spec_of({"-r"}, Kind::cubin), inputs)->output == Kind::cubin);
  CHECK(decide(spec_of({"-r"}), {record(Kind::cubin)})->output == Kind::cubin);
  CHECK(error_of(decide(spec_of({"-r", "-ptx"}), inputs)).code == ErrorCode::bad_option);
}

TEST_CASE("The plain links of a fatbin run before those with LTO", "[linker]") {
  const LinkPlan plan = decide(spec_of({"-arch=sm_90", "-arch=sm_80"}, Kind::fatbin),
                               {record(Kind::fatbin, "sm_80,lto_90")})
                            .value();
  CHECK_FALSE(plan.steps.at(0).lto);
  CHECK(plan.steps.at(1).lto);
}

TEST_CASE("An input links for just the targets that can run it", "[linker]") {
  const auto [kind, built, target, fits] = GENERATE(table<Kind, std::string, std::string, bool>({
      {Kind::cubin, "sm_80", "sm_86", true},
      {Kind::cubin, "sm_86", "sm_80", false},
      {Kind::cubin, "sm_80", "sm_90", false},
      {Kind::cubin, "sm_90a", "sm_90a", true},
      {Kind::cubin, "sm_90a", "sm_90", false},
      {Kind::cubin, "sm_100f", "sm_103", true},
      {Kind::ptx, "compute_80", "sm_120", true},
      {Kind::ptx, "compute_100f", "sm_120", false},
      {Kind::ltoir, "sm_80", "sm_90", true},
      {Kind::ltoir, "sm_90", "sm_80", false},
      {Kind::ltoir, "sm_90a", "sm_100", false},
      {Kind::fatbin, "sm_80,sm_90", "sm_90", true},
      {Kind::fatbin, "sm_80,sm_90", "sm_100", false},
  }));
  CAPTURE(built, target);
  const auto plan = decide(spec_of({"-arch=" + target}), {record(kind, built)});

  REQUIRE(plan.has_value() == fits);
  if (fits) return;
  CHECK_THAT(plan.error().message,
             ContainsSubstring(built.substr(built.find('_'))) && ContainsSubstring(target));
}

TEST_CASE("A link without a target takes the caller's GPU, or else its inputs'", "[linker]") {
  const auto target = [](const std::vector<Record>& inputs, const Words& options = {}) {
    LinkSpec asked = spec_of(options);
    asked.gpu = Architecture{.number = 90};
    return options_of(decide(asked, inputs)).front();
  };
  CHECK(target({record(Kind::ltoir, "sm_80")}) == "-arch=sm_90");
  CHECK(target({record(Kind::ltoir, "sm_80")}, {"-r"}) == "-arch=sm_80");
  CHECK(target({record(Kind::ltoir, "sm_75"), record(Kind::cubin, "sm_80")}) == "-arch=sm_80");
  CHECK(target({record(Kind::ltoir, "sm_100")}) == "-arch=sm_100");
  CHECK_THAT(error_of(decide(spec_of({}), {record(Kind::fatbin, "sm_80,sm_90")})).message,
             ContainsSubstring("-arch="));
}

TEST_CASE("A feature that the toolkit lacks is refused with both versions", "[linker]") {
  const std::vector inputs{record(Kind::ltoir, "sm_90", "12.3")};
  CHECK_THAT(error_of(decide(spec_of({}, Kind::ltoir), inputs, {12, 9})).message,
             ContainsSubstring("13.1") && ContainsSubstring("12.9"));
  CHECK_THAT(error_of(decide_link(spec_of({}, Kind::fatbin), inputs, {{12, 3}, {}})).message,
             ContainsSubstring("12.4") && ContainsSubstring("12.3"));
}

TEST_CASE("The library's patterns match anywhere in a symbol", "[linker]") {
  CHECK(matches_pattern("_Z5scaleILi3EEvPi", "scale"));
  CHECK(matches_pattern("_Z5scaleILi3EEvPi", "sc*Li3"));
  CHECK_FALSE(matches_pattern("_Z5scaleILi3EEvPi", "Li3*scale"));
}

TEST_CASE("A caller's labels replace the places of its inputs, and nothing else", "[linker]") {
  const Words labels{"a.cubin", "<input 1>"};
  CHECK(with_labels("<input 2>, <input 1>, <input 3>, <input 0>, <input ", labels) ==
        "<input 1>, a.cubin, <input 3>, <input 0>, <input ");
}

namespace {

/// The real library behind a table that notes what each link is created with.
struct Spy {
  static inline NvJitLinkApi real;
  static inline std::vector<Words> created;

  static NvJitLinkApi api() {
    real = bare_nvjitlink();
    created.clear();
    NvJitLinkApi api = real;
    api.create = [](nvJitLinkHandle* link, std::uint32_t count, const char** options) {
      created.emplace_back(options, options + count);
      return real.create(link, count, options);
    };
    return api;
  }
};

LinkJob job_for(const std::string& sample, const Words& options, Version version) {
  const std::string bytes = made_by_nvcc(version, sample);
  const Record input = inspect_binary(bytes).value();
  return {{{input, bytes}}, decide(spec_of(options), {input}, version).value()};
}

}  // namespace

TEST_CASE("The real nvJitLink receives what the policy chose", "[linker][toolkits]") {
  const Linker linker{Spy::api()};
  const Version version = linker.nvjitlink().version;
  const bool relocatable = version >= Version{13, 1} && GENERATE(false, true);
  const bool lto = GENERATE(false, true);
  const LinkJob job = job_for(lto ? "twice_lto.o" : "twice.o",
                              {"-arch=sm_90", relocatable ? "-r" : "-lineinfo"}, version);

  const Outcome outcome = linker.link(job).outcome;

  CAPTURE(relocatable, lto, to_string(outcome.error.value_or(Error{})));
  REQUIRE_FALSE(outcome.error);
  CHECK(Spy::created == std::vector<Words>{job.plan.steps.at(0).options});
  CHECK(outcome.options == Spy::created.at(0));
  CHECK(contains(outcome.options, "-no-cache") == (relocatable && lto && version < Version{13, 6}));
}

TEST_CASE("An output past the limit is refused by that limit's name", "[linker][limits]") {
  NvJitLinkApi api = bare_nvjitlink();
  api.cubin.size = [](nvJitLinkHandle, std::size_t* size) {
    *size = limits::blob_bytes + 1;
    return NVJITLINK_SUCCESS;
  };

  const JobOutput output = Linker{api}.link(job_for("libboth.a", {}, api.version));

  CHECK(output.products.empty());
  CHECK(output.outcome.error.value().code == ErrorCode::too_large);
  CHECK_THAT(output.outcome.error->message, ContainsSubstring("256 MiB"));
}

TEST_CASE("A newer library works, and its unknown errors are reported by number", "[linker]") {
  NvJitLinkApi api = bare_nvjitlink();
  const LinkJob job = job_for("libboth.a", {}, api.version);
  api.version = {15, 7};
  CHECK(Linker{api}.link(job).products.at(0).record.toolkit == "15.7");

  api.complete = [](nvJitLinkHandle) { return static_cast<nvJitLinkResult>(29); };
  const JobOutput output = Linker{api}.link(job);

  CHECK(output.products.empty());
  CHECK(output.outcome.error.value().library_status == 29);
  CHECK_THAT(output.outcome.error->message, ContainsSubstring("15.7 failed with error 29"));
}

}  // namespace kiln::test
