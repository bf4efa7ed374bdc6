#include <random>

#include "service/schedule/audit_budget.hpp"
#include "tests/support/faulty_nvrtc.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;
using faulty_nvrtc::compile;
using faulty_nvrtc::is_right;

Service with_one_worker() {
  return Service{{"--toolkit", faulty_nvrtc::toolkit(), "--workers", "1"}};
}

/// Kernels 3 to 5, queued behind another job so that no audit comes between them.
std::vector<Result<Artifact>> compile_in_a_row(const Service& service) {
  std::optional<HttpClient> ahead{service.address()};
  ahead->send(to_string(
      HttpRequest{"POST", "/v1/compile", R"({"source": "ENDLESS", "options": ["-arch=sm_90"]})"}));
  REQUIRE(eventually([&] { return service.stat("running") == 1; }));
  std::vector<std::future<Result<Artifact>>> calls;
  for (unsigned number = 3; number <= 5; ++number) {
    calls.push_back(Client{service.settings()}.compile_async(faulty_nvrtc::kernel(number)));
    REQUIRE(eventually([&] { return service.stat("queued") == calls.size(); }));
  }
  ahead.reset();
  return {calls[0].get(), calls[1].get(), calls[2].get()};
}

TEST_CASE("An audit finds a precompiled header that changes the code, and heals it", "[audit]") {
  Service service = with_one_worker();
  REQUIRE(faulty_nvrtc::precompile(service));
  for (const auto& artifact : compile_in_a_row(service)) REQUIRE_FALSE(is_right(service, artifact));

  REQUIRE(eventually([&] { return service.stat("audit_differences") == 1; }));
  CHECK(service.metric("kiln_audit_differences_total") == 1);
  CHECK(eventually([&] { return service.log().find("an audit found") != std::string::npos; }));

  const auto replaced = compile(service, 3);
  CHECK((replaced.value().cached && is_right(service, replaced)));
  const auto dropped = compile(service, 4);
  CHECK((!dropped.value().cached && is_right(service, dropped)));
  CHECK(compile(service, 1).value().cached);

  service.restart();
  for (unsigned number = 5; number < 15; ++number)
    CHECK(is_right(service, compile(service, number)));
  CHECK(service.stat("pch_made") == 0);
}

TEST_CASE("An audit of a sound header changes nothing, whatever times the log reports",
          "[audit][toolkits][from-12.8]") {
  const Kiln kiln;
  const CompileRequest request{
      .source = "#include <h.h>\nnamespace { __global__ void k() { int spare; } }\n",
      .headers = {{"h.h", "struct Declared;\n"}},
      .names = {"k"},
      .options = {"-Xptxas=-v"}};
  kiln.precompile(request);
  REQUIRE(eventually([&] { return kiln.service.stat("audits") == 1; }));

  // Later results are sampled.
  REQUIRE(eventually([&] {
    kiln.compile(variant_of(request)).value();
    return kiln.service.stat("audits") == 2;
  }));
  CHECK(kiln.service.stat("audit_differences") == 0);
  CHECK(kiln.service.stat("compiles") == kiln.service.stat("pch_used") + 1);
}

TEST_CASE("An audit gives way to a caller", "[audit]") {
  const Service service = with_one_worker();
  REQUIRE(faulty_nvrtc::precompile(service));
  CompileRequest endless = faulty_nvrtc::kernel(3);
  endless.source += "// ENDLESS\n";
  Client{service.settings()}.compile(endless).value();

  // Its time is counted when it is killed.
  CHECK(eventually([&] {
    const CompileRequest other{.source = storing("1"), .options = {"-arch=sm_90"}};
    Client{service.settings()}.compile(variant_of(other)).value();
    return service.get("/metrics").body.find("audit_seconds_total 0\n") == std::string::npos;
  }));
  CHECK(service.stat("audits") == 0);
  CHECK(service.stat("worker_deaths") == 0);
}

TEST_CASE("Under steady misses, audits take under a twentieth of the jobs' time", "[audit]") {
  std::mt19937 random{1};
  for (const unsigned jobs_a_header : {3, 100, 100'000}) {
    AuditBudget budget;
    AuditBudget::Duration jobs{};
    AuditBudget::Duration audits{};
    unsigned first_uses = 0;
    for (unsigned job = 0; job < 5000; ++job) {
      const auto time = 1ms * (30 + random() % 600);
      budget.count_job(time);
      jobs += time;
      if (job % jobs_a_header == 0) ++first_uses;
      if (first_uses > 0 ? !budget.allows_first() : !budget.allows_sample()) continue;
      first_uses -= std::min(first_uses, 1U);
      budget.count_audit(6 * time);
      audits += 6 * time;
    }
    CAPTURE(jobs_a_header);
    CHECK(audits <= jobs / 20);
    CHECK(audits >= jobs / 50);
  }
}

}  // namespace
}  // namespace kiln::test
