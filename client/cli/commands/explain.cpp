#include <boost/json/serialize.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/compile_arguments.hpp"
#include "client/cli/print.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/json/objects.hpp"

namespace kiln::cli {
namespace {

std::string difference_text(const Difference& difference) {
  const auto& [what, subject, before, now] = difference;
  // An option such as -DN=1 already starts with its subject.
  const bool omit_subject =
      subject.empty() || (what != "header" && (now.empty() ? before : now).starts_with(subject));
  const std::string name = omit_subject ? what : fmt::format("{} {}", what, subject);
  if (before.empty() == now.empty()) {
    return before.empty() ? name + " differs"
                          : fmt::format("{}: was {}, is now {}", name, before, now);
  }
  return before.empty() ? fmt::format("{}: added {}", name, now)
                        : fmt::format("{}: removed {}", name, before);
}

Result<int> explain(const CompileArguments& arguments) {
  if (arguments.links())
    return usage_error("explain takes one source, and no option that links it");
  const auto requests = KILN_TRY(arguments.requests());
  const auto explanation = KILN_TRY(Client{}.explain(requests.front()));

  if (arguments.output.json) {
    print_line(boost::json::serialize(to_json(explanation)));
  } else if (explanation.would_hit) {
    print_line("hit: the service has this result");
  } else if (explanation.differences.empty()) {
    print_line("miss: the service has no result like this one");
  } else {
    print_line("miss: the nearest stored result differs");
    for (const Difference& difference : explanation.differences) {
      print_line("  " + printable(difference_text(difference)));
    }
  }
  return 0;
}

}  // namespace

void add_explain(Command& kiln) {
  Command& command = kiln.add_command(
      "explain", "Say whether a compile would be a hit, and if not, why",
      R"(Takes the words of 'kiln compile' for one source, NVRTC's options included.
It compiles nothing and writes no file.

Example:
  kiln explain scale.cu -arch=sm_90 -Iinclude)");
  auto& arguments = command.set_handler(explain);
  arguments.add_options(command);
}

}  // namespace kiln::cli
