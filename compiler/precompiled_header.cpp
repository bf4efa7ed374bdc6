#include "compiler/precompiled_header.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "compiler/virtual_tree.hpp"
#include "core/base/text.hpp"
#include "core/source/directive_reader.hpp"
#include "core/source/paths.hpp"

namespace kiln::pch {
namespace {

constexpr std::string_view program_stem = "__kiln_prefix";

/// NVRTC says this once in a compile, after its first warning.
constexpr std::string_view hint_on_warnings =
    "Remark: The warnings can be suppressed with \"-diag-suppress <warning-number>\"\n";

/// Every compile's log starts with the warnings about its options.
std::size_t end_of_option_warnings(std::string_view log) {
  std::size_t end = 0;
  while (log.substr(end).starts_with("nvrtc: "))
    end = std::min(log.find('\n', end), log.size() - 1) + 1;
  return end;
}

std::size_t find_at_line_start(std::string_view log, std::string_view text) {
  if (log.starts_with(text)) return 0;
  const std::size_t line_feed = log.find(fmt::format("\n{}", text));
  return line_feed == std::string_view::npos ? line_feed : line_feed + 1;
}

bool names_a_file_of_kilns(std::string_view log) {
  return std::ranges::any_of(std::array{path, closing_path, program_stem},
                             [&](auto name) { return log.find(name) != std::string_view::npos; });
}

std::size_t end_of_lines(std::string_view text, std::uint32_t count) {
  std::size_t end = 0;
  for (std::uint32_t line = 0; line < count; ++line) end = text.find('\n', end) + 1;
  return end;
}

}  // namespace

std::vector<CompileJob> making_jobs(const CompileJob& job, std::string_view prefix, Version nvrtc) {
  // NVRTC writes the header when it meets the first token. The failed assertion skips the back end,
  // but unlike `#error` lets NVRTC go on to name the unit (see `PchPlan::names_unit`).
  CompileJob making{.source = fmt::format("{};\nstatic_assert(false, \"\");\n", prefix),
                    .options = job.options,
                    .builtin_headers = job.builtin_headers,
                    .files = job.files,
                    .pch = {PchPlan::Step::make}};
  if (!job.options.records_paths()) {
    making.files.program =
        join_path(parent_of(job.files.program), fmt::format("{}.cu", program_stem));
  }
  std::vector<CompileJob> jobs{std::move(making)};

  constexpr Version first_that_forgets_pragmas{13, 5};
  if (nvrtc >= first_that_forgets_pragmas) {
    // The closing `;` would also end a declaration that the source continues, such as a trailing
    // `extern "C"`. So the job without the `;` runs too: NVRTC declines such a prefix in that job.
    jobs.push_back(jobs.front());
    jobs.back().pch.closed_after = std::ranges::count(prefix, '\n');
  }
  return jobs;
}

bool may_have_pack_pragma(std::string_view text) {
  constexpr std::string_view pack = "pack";
  for (std::size_t at = 0; (at = text.find(pack, at)) != std::string_view::npos; ++at) {
    const bool starts_word = at == 0 || leading_word(text.substr(at - 1, 1)).empty();
    if (starts_word && leading_word(text.substr(at)) == pack) return true;
  }
  return false;
}

bool fits_rest(const PchPlan& plan, std::string_view source) {
  if (!plan.may_settle_pack) return true;
  std::string rest = compilable_text(source);
  rest.erase(0, end_of_lines(rest, plan.closed_after.value()));
  rest = with_lines_spliced(std::move(rest));
  DirectiveReader reader{rest};
  while (const auto directive = reader.next_before_code()) {
    const std::string_view keyword = leading_word(trim(*directive));
    if (keyword == "if" || keyword == "elif" || keyword.starts_with("include")) return false;
  }
  return true;
}

std::string source_for(const PchPlan& plan, std::string source) {
  if (!plan.closed_after) return source;
  const std::size_t end = end_of_lines(source, *plan.closed_after);
  return source.insert(
      end, fmt::format("#include \"{}\"\n#line {}\n", closing_path, *plan.closed_after + 1));
}

std::vector<std::string> options(PchPlan::Step step) {
  if (step == PchPlan::Step::none) return {};
  const bool makes = step == PchPlan::Step::make;
  // Templates that are instantiated early would not see what the source goes on to declare, and
  // would come out in another order than from a plain compile.
  return {fmt::format("--{}-pch={}", makes ? "create" : "use", path), "--pch-messages=true",
          "--instantiate-templates-in-pch=false"};
}

Result<std::string> messages_of_prefix(const CompileJob& job, std::string_view log) {
  log.remove_prefix(end_of_option_warnings(log));
  const std::string notice =
      fmt::format("\"{}\": creating precompiled header file \"{}\"\n", job.files.program, path);
  const std::size_t end = find_at_line_start(log, notice);
  if (end == std::string_view::npos)
    return Error{.message = "NVRTC declines to precompile the prefix"};
  const std::string_view rest = log.substr(end + notice.size());
  // As that of a trailing `#pragma unroll`, which is about the next token.
  if (!rest.starts_with(
          fmt::format("{}({})", job.files.program, std::ranges::count(job.source, '\n')))) {
    return Error{.message = "a message from the prefix depends on what follows it"};
  }
  if (find_at_line_start(rest, "1 error detected") == std::string_view::npos) {
    return Error{.message = "the prefix does not compile by itself"};
  }
  const std::string_view messages = log.substr(0, end);
  if (messages.find(job.files.program) != std::string_view::npos ||
      names_a_file_of_kilns(messages)) {
    return Error{.message = "a message from the prefix names the source"};
  }
  return std::string{messages};
}

std::size_t count_program_names(std::string_view file) {
  std::size_t count = 0;
  for (const std::size_t width : {sizeof(char), sizeof(char16_t), sizeof(char32_t)}) {
    std::string name;
    for (const char c : program_stem) name.append(1, c).append(width - 1, '\0');
    const char* const end = file.data() + file.size();
    for (const char* at = file.data();
         (at = static_cast<const char*>(::memmem(at, end - at, name.data(), name.size()))); ++at) {
      ++count;
    }
  }
  return count;
}

Result<std::string> as_plain_log(const PchPlan& plan, const std::string& log) {
  const std::string notice = fmt::format(": using precompiled header file \"{}\"\n", path);
  const std::size_t at = log.find(notice);
  if (at == std::string::npos) return Error{.message = "NVRTC declines the header for this source"};
  const std::size_t start = end_of_option_warnings(log);
  // NVRTC skims the prefix before it loads the header, and so prints its messages out of order.
  if (log.rfind('\n', at) + 1 != start)
    return Error{.message = "a leading directive has a message"};

  std::string rest = log.substr(at + notice.size());
  if (names_a_file_of_kilns(rest)) return Error{.message = "a message would name the header"};
  const std::size_t first_hint = find_at_line_start(plan.messages, hint_on_warnings);
  const std::size_t second_hint = find_at_line_start(rest, hint_on_warnings);
  if (first_hint != std::string::npos && second_hint != std::string::npos) {
    // A blank line follows, unless the diagnostics are brief.
    const bool has_blank_line = plan.messages[first_hint + hint_on_warnings.size()] == '\n';
    rest.erase(second_hint, hint_on_warnings.size() + (has_blank_line ? 1 : 0));
  }
  if (!plan.messages.empty() && start + plan.messages.size() + rest.size() > limits::log_bytes) {
    return Error{.message = "the log would be cut at another place"};
  }
  return log.substr(0, start) + plan.messages + rest;
}

}  // namespace kiln::pch
