#include "compiler/precompiled_header.hpp"

#include <algorithm>

#include "core/paths.hpp"
#include "core/text.hpp"

namespace kiln::pch {
namespace {

constexpr std::string_view program_name = "__kiln_prefix.cu";

}  // namespace

CompileJob making_job(const CompileJob& job, std::string_view prefix) {
  // NVRTC writes the header when it meets the first token. The rest of a compile would be wasted.
  CompileJob making{.source = concat(prefix, ";\n#error\n"),
                    .options = job.options,
                    .builtin_headers = job.builtin_headers,
                    .files = job.files,
                    .pch = {PchPlan::Step::make}};
  if (!job.options.records_paths()) {
    making.files.program = join_path(parent_of(job.files.program), program_name);
  }
  return making;
}

std::vector<std::string> options(PchPlan::Step step) {
  if (step == PchPlan::Step::none) return {};
  const bool makes = step == PchPlan::Step::make;
  // Templates that are instantiated early would not see what the source goes on to declare, and
  // would come out in another order than from a plain compile.
  return {concat(makes ? "--create-pch=" : "--use-pch=", path),
          concat("--pch-messages=", makes ? "false" : "true"),
          "--instantiate-templates-in-pch=false"};
}

bool was_made_quietly(const CompileJob& job, std::string_view log) {
  return log.starts_with(concat(job.files.program, '(', std::ranges::count(job.source, '\n'), ')'));
}

bool hide_from_log(std::string& log) {
  const std::string notice = concat(": using precompiled header file \"", path, "\"\n");
  const std::size_t at = log.find(notice);
  if (at == std::string::npos) return false;
  const std::size_t line = log.rfind('\n', at) + 1;
  log.erase(line, at + notice.size() - line);
  return log.find(path) == std::string::npos && log.find(program_name) == std::string::npos;
}

}  // namespace kiln::pch
