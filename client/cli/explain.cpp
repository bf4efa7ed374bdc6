#include <boost/json/serialize.hpp>
#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/compile_job.hpp"
#include "client/cli/print.hpp"
#include "core/base/text.hpp"
#include "core/json/objects.hpp"

namespace kiln::cli {
namespace {

std::string describe(const Difference& difference) {
  const auto& [what, subject, before, now] = difference;
  const bool goes_without_saying =
      subject.empty() || (what != "header" && (now.empty() ? before : now).starts_with(subject));
  const std::string name = goes_without_saying ? what : fmt::format("{} {}", what, subject);
  if (before.empty() == now.empty()) {
    return before.empty() ? name + " differs"
                          : fmt::format("{}: was {}, is now {}", name, before, now);
  }
  return before.empty() ? fmt::format("{}: added {}", name, now)
                        : fmt::format("{}: removed {}", name, before);
}

Result<int> explain(const CompileJob& job) {
  if (job.links()) return usage_error("explain takes one source, and no option that links it");
  const auto requests = job.requests();
  if (!requests) return requests.error();
  const auto explanation = Client{}.explain(requests->front());
  if (!explanation) return explanation.error();

  if (job.output.json) {
    print_line(boost::json::serialize(to_json(*explanation)));
  } else if (explanation->would_hit) {
    print_line("hit: the service has this result");
  } else if (explanation->differences.empty()) {
    print_line("miss: the service has no result like this one");
  } else {
    print_line("miss: the nearest stored result differs");
    for (const Difference& difference : explanation->differences) {
      print_line("  " + printable(describe(difference)));
    }
  }
  return 0;
}

}  // namespace

Command explain_command() {
  const auto job = std::make_shared<CompileJob>();
  Command command{
      .name = "explain",
      .summary = "Say whether a compile would be a hit, and if not, why",
      .details = R"(Takes the words of 'kiln compile' for one source, NVRTC's options included.
It compiles nothing and writes no file.

Example:
  kiln explain scale.cu -arch=sm_90 -Iinclude)",
      .run = [job] { return explain(*job); },
  };
  job->declare(command);
  return command;
}

}  // namespace kiln::cli
