// What the service tells of its jobs and its tenants, and to whom.

#include <unistd.h>

#include "service/kinds/kernel_names.hpp"
#include "tests/service/calls.hpp"

namespace kiln::test {
namespace {

using Names = std::vector<std::string>;

json::array jobs_of(const Service& service) {
  return answer(service.get("/v1/activity"))["jobs"].as_array();
}

json::value last_job(const Service& service) {
  return jobs_of(service).at(0);
}

Names names_in(const json::value& list) {
  Names names;
  for (const json::value& name : list.as_array()) names.push_back(text_of(name));
  return names;
}

/// Such as "headers_changed: header gain.h".
std::string miss_of(const json::value& job) {
  return fmt::format("{}: {}", text_of(job.at_pointer("/miss/reason")),
                     join(names_in(job.at_pointer("/miss/changes")), ", "));
}

Finished run_kiln(const Service& service, Names words, decltype(Command::environment) more = {}) {
  words.insert(words.begin(), bin_directory() / "kiln");
  more.insert({{"KILN_SERVER", service.address()}, {"KILN_TOKEN", service.token}});
  return run({.arguments = std::move(words), .environment = std::move(more)});
}

std::string readable(const std::string& symbol) {
  return kernels_in({.kernels = {symbol}}).first.at(0);
}

}  // namespace

TEST_CASE("A compile or a link shows its kernels, target and toolkit, also if it fails", "[http]") {
  const Service service;
  const json::array options{"-arch=sm_80", "-rdc=true"};
  const std::string source = R"(__device__ int elsewhere(); __device__ int variable;
    namespace ops { template <class T> __global__ void fill(T* p) { *p = elsewhere(); } }
    template __global__ void ops::fill<int>(int*);
    extern "C" __global__ void plain() {})";
  const json::array names{"ops::fill<decltype(1.f)>", "&variable"};
  json::object made =
      answer(service.http(compile(source, {{"names", names}, {"options", options}})));
  const auto link = [&](const json::array& inputs) {
    return service.http(
        post("/v1/link", {{"inputs", inputs}, {"options", json::array{"-arch=sm_80"}}}));
  };
  problem(link(json::array(1, made["handle"])));
  const auto library = compile("__device__ int elsewhere() { return 1; }", {{"options", options}});
  answer(link({made["handle"], answer(service.http(library))["handle"]}));
  problem(service.http(
      compile("__global__ void __launch_bounds__(32) broken() { ? }", {{"options", options}})));
  problem(service.http(compile("", {{"names", json::array{"absent<int>"}}, {"options", options}})));

  const Names all{"ops::fill<decltype(1.f)>", "ops::fill<int>", "plain"};
  std::vector<Names> kernels;
  for (const json::value& job : jobs_of(service)) {
    kernels.insert(kernels.begin(), names_in(job.at("kernels")));
    CHECK(job.at("target") == "sm_80");
    CHECK(job.at("toolkit") == made["toolkit"]);
  }
  CHECK(kernels == std::vector<Names>{all, all, {}, all, {"broken"}, {"absent<int>"}});
}

TEST_CASE("A job says why it missed", "[http]") {
  const Service service;
  const auto miss_after = [&](const char* header, json::object fields = {}) {
    fields["headers"] = json::object{{"a.h", header}, {"b.h", ""}};
    answer(service.http(compile("#include \"a.h\"\n", fields)));
    return miss_of(last_job(service));
  };
  CHECK(miss_after("") == "new_inputs: ");
  CHECK(miss_after("", {{"recache", true}}) == "recache: ");
  CHECK(miss_after("// Edited.") == "new_inputs: header a.h");
  CHECK(miss_after("", {{"options", json::array{"-arch=sm_90", "--use_fast_math"}}}) ==
        "new_inputs: option --use_fast_math");

  const TempDir disk;
  const auto source = disk.write("k.cu", "#include \"ops/gain.h\"\n#include \"same.h\"\n");
  disk.write("same.h", "");
  for (const char* text : {"// One.", "// Two."}) {
    disk.write("ops/gain.h", text);
    REQUIRE(run_kiln(service, {"compile", source, "-arch=sm_90"}).status == 0);
  }
  CHECK(miss_of(last_job(service)) == "headers_changed: header ops/gain.h");
}

TEST_CASE("A guess shows its kernels, and the caller whose miss started its replay", "[http]") {
  Service service;
  const auto ask = [&](const char* kernel, const char* agent) {
    const auto source = fmt::format("__global__ void {}() {{}}", kernel);
    answer(service.http(with(compile(source, {{"set", "train"}}), "User-Agent", agent)));
  };
  ask("first", "yesterday");
  ask("second", "yesterday");
  service.restart();
  answer(service.post("/v1/clear", ""));
  ask("first", "today");
  REQUIRE(comes_to(service, "guesses", 1));

  const json::array jobs = jobs_of(service);
  const auto* guess =
      std::ranges::find_if(jobs, [](auto& job) { return job.at("guess").as_bool(); });
  REQUIRE(guess != jobs.end());
  CHECK(names_in(guess->at("kernels")) == Names{"second"});
  CHECK(guess->at_pointer("/caller/user_agent") == "today");
  CHECK(text_of(guess->at_pointer("/caller/peer")) ==
        fmt::format("uid {}, pid {}", ::getuid(), ::getpid()));
}

TEST_CASE("What is kept of a job is bounded, whatever its caller sends", "[http]") {
  const Service service;
  std::string source;
  for (int i = 0; i < 20; ++i) {
    source += fmt::format("__global__ void k{}_{}() {{}}\n", i, std::string(5000, 'x'));
  }
  answer(service.http(with(compile(source), "User-Agent", "\"\xE9" + std::string(20'000, 'x'))));

  const json::value job = last_job(service);
  CHECK(job.at("kernels").as_array().size() == 8);
  CHECK(job.at("kernel_count") == 20);
  CHECK(text_of(job.at_pointer("/caller/user_agent")).starts_with("\"éxx"));
  CHECK(json::serialize(job).size() < 10'000);
}

TEST_CASE("A symbol is demangled unless its spelling could be huge", "[http]") {
  CHECK(readable("_ZN3ops4fillIfLi4EEEvPT_") == "ops::fill<float, 4>");
  CHECK(readable("_Z5applyPFviE") == "apply");
  CHECK(readable("f") == "f");
  CHECK(readable("_Z99short") == "_Z99short");

  // Pair<Pair<...>, the same again>, 20 deep, takes megabytes in full.
  std::string nested = "S1_IiiE";
  for (const char earlier : std::string_view{"3456789ABCDEFGHIJKLM"}) {
    nested = fmt::format("S1_I{}S{}_E", nested, earlier);
  }
  CHECK(readable("_ZN3ops4fillI4PairIffE" + nested + "EEvv") == "ops::fill<...>");
}

TEST_CASE("An admin sees every tenant's counts and nothing more, and others only their own",
          "[http][access]") {
  const TempDir directory;
  Service service{{"--listen", "127.0.0.1:0", "--tokens",
                   directory.write("tokens",
                                   "token-of-the-alpha-ci alpha compile hidden-ci\n"
                                   "token-of-beta-read beta read\n"
                                   "token-of-beta-compile beta compile\n"
                                   "token-of-beta-publish beta publish\n"
                                   "token-of-the-operator operators admin\n")}};
  service.token = "token-of-the-alpha-ci";
  const HttpRequest kernel = with(
      compile("__global__ void hidden_kernel() {}", {{"program", "hidden.cu"}, {"set", "hidden"}}),
      "User-Agent", "hidden-agent");
  for (int i = 0; i < 4; ++i) answer(service.http(kernel));
  CHECK(last_job(service).at("caller") == json::object{{"token_name", "hidden-ci"},
                                                       {"peer", "127.0.0.1"},
                                                       {"user_agent", "hidden-agent"}});
  problem(service.http(compile("#error hidden_log\n")));
  service.token = "token-of-beta-compile";
  answer(service.http(compile(tiny_kernel)));

  const auto tenants = [&] {
    Names rows;
    const json::value listed = answer(service.get("/v1/stats"))["tenants"];
    for (const json::value& row : listed.as_array()) {
      std::string& text = rows.emplace_back(text_of(row.at("name")));
      const std::string label = fmt::format("{{tenant=\"{}\"}}", text);
      for (const char* count : {"hits", "misses", "jobs", "job_failures"}) {
        CHECK(row.at(count) == service.metric(fmt::format("kiln_tenant_{}_total{}", count, label)));
        text += ' ' + json::serialize(row.at(count));
      }
    }
    return rows;
  };
  const auto all_that_is_shown = [&] {
    std::string text = run_kiln(service, {"stats"}).out;
    for (const char* target : {"/v1/stats", "/v1/activity", "/v1/sets", "/metrics"}) {
      const HttpResponse response = service.get(target);
      CHECK(response.status == 200);
      text += response.body;
    }
    CHECK_THAT(text, !ContainsSubstring("hidden") && !ContainsSubstring("token-of"));
    return text;
  };

  for (const std::string role : {"read", "compile", "publish"}) {
    service.token = "token-of-beta-" + role;
    CHECK(tenants() == Names{"beta 0 1 1 0"});
    CHECK_THAT(all_that_is_shown(), !ContainsSubstring("alpha") && !ContainsSubstring("operators"));
  }
  service.token = "token-of-the-operator";
  CHECK(tenants() == Names{"alpha 3 2 2 1", "beta 0 1 1 0", "operators 0 0 0 0"});
  CHECK_THAT(all_that_is_shown(),
             ContainsSubstring("alpha               3 (60%)         2         2         1\n"));
  CHECK(jobs_of(service).empty());
}

}  // namespace kiln::test
