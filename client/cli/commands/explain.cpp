#include <boost/json/serialize.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/compile_arguments.hpp"
#include "client/cli/print.hpp"
#include "client/nvcc/explain.hpp"
#include "client/session/session.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/json/objects.hpp"

namespace kiln::cli {
namespace {

std::string difference_text(const Difference& difference) {
  const auto& [what, subject, before, now] = difference;
  // An option such as -DN=1 already starts with its subject.
  const bool omit_subject = subject.empty() || (what != "header" && what != "file" &&
                                                (now.empty() ? before : now).starts_with(subject));
  const std::string name = omit_subject ? what : fmt::format("{} {}", what, subject);
  if (before.empty() == now.empty()) {
    return before.empty() ? name + " differs"
                          : fmt::format("{}: was {}, is now {}", name, before, now);
  }
  return before.empty() ? fmt::format("{}: added {}", name, now)
                        : fmt::format("{}: removed {}", name, before);
}

void print_explanation(const std::string& label, const Explanation& explanation) {
  if (explanation.would_hit) {
    print_line(label + "hit: the service has this result");
  } else if (explanation.differences.empty()) {
    print_line(label + "miss: the service has no result like this one");
  } else {
    print_line(label + "miss: the nearest stored result differs");
    for (const Difference& difference : explanation.differences) {
      print_line("  " + printable(difference_text(difference)));
    }
  }
}

std::string use_text(const PrecompiledHeaderUse& use) {
  if (!use.used) return "none, since " + use.reason;
  const std::string part = use.lines == 0 ? "NVRTC's built-in header and any pre-includes"
                                          : fmt::format("up to line {}", use.lines);
  return use.reason.empty() ? part : fmt::format("{}; no more, since {}", part, use.reason);
}

Result<int> explain_nvcc(const Words& words) {
  const std::string file = KILN_TRY(nvcc::find_nvcc());
  const auto [whole, why_not_stored, run] = KILN_TRY(nvcc::explain_nvcc({file, file, words}));
  if (whole) print_explanation("whole command: ", *whole);
  if (whole && whole->would_hit) return 0;
  if (!why_not_stored.empty()) {
    print_line("whole command: served by steps, and not stored: " + printable(why_not_stored));
  }
  const auto& [steps, succeeded, log] = run;
  bool all_hit = true;
  for (const nvcc::StepReport& step : steps) {
    const std::string label = printable(step.name) + ": ";
    if (step.why_local.empty()) {
      print_explanation(label, step.explanation);
    } else {
      print_line(fmt::format("{}runs locally: {}", label, printable(step.why_local)));
    }
    all_hit &= step.explanation.would_hit;
  }
  if (all_hit && !succeeded) return Error{ErrorCode::compile_error, "nvcc fails", log};
  if (steps.empty()) print_line("the command compiles no device code, so it has no steps");
  if (!all_hit) print_line("any later steps depend on what that one writes");
  return 0;
}

Result<int> explain(const CompileArguments& arguments) {
  if (arguments.links()) {
    return usage_error("explain takes one source, and no option that links it");
  }
  const auto requests = KILN_TRY(arguments.requests());
  const auto explanation = KILN_TRY(Session{{}}.explain(requests.front()));

  if (arguments.output.json) {
    print_line(boost::json::serialize(to_json(explanation)));
  } else {
    print_explanation("", {explanation.would_hit, explanation.differences});
    if (const auto& use = explanation.precompiled_header) {
      print_line("precompiled header: " + printable(use_text(*use)));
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

Examples:
  kiln explain scale.cu -arch=sm_90 -Iinclude
  kiln explain nvcc -c main.cu -arch=sm_90)");
  auto& arguments = command.set_handler(explain);
  arguments.add_options(command);

  Command& of_nvcc = command.add_command("nvcc", "The same for an nvcc command and its steps");
  of_nvcc.pass_on_all_words(of_nvcc.set_handler(explain_nvcc));
}

}  // namespace kiln::cli
