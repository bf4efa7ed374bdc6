#include "client/nvcc/whole/programs.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <filesystem>
#include <map>
#include <set>

#include "client/nvcc/unsupported.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "core/toolkit/step_tools.hpp"

namespace kiln::nvcc {
namespace {

using trace::Event;

Error unwatched(std::string_view program) {
  return unsupported(fmt::format("it runs {}, which Kiln cannot watch", quote(program)));
}

/// "gcc" for "x86_64-linux-gnu-gcc-12".
std::string_view without_target_and_version(std::string_view name) {
  auto parts = split(name, '-');
  if (parts.size() > 1 && parts.back().find_first_not_of("0123456789.") == std::string_view::npos) {
    parts.pop_back();
  }
  return parts.empty() ? name : parts.back();
}

Result<ProgramKind> kind_of(const TracedCall& start, std::string_view own_file) {
  const std::string_view name = base_name(start.first);
  if (start.first == own_file) return ProgramKind::kiln;
  if (name == "nvcc" || name == "fatbinary" || contains(step_tool_names, name)) {
    return ProgramKind::nvidia;
  }
  // A script was started by its own path.
  if (start.second == "/bin/sh") return ProgramKind::shell;
  constexpr std::array host_programs{"gcc", "g++", "cc", "c++", "as"};
  if (name == "cc1" || name == "cc1plus") return ProgramKind::compiler;
  if (contains(host_programs, without_target_and_version(name))) return ProgramKind::driver;
  return unwatched(start.second);
}

Result<void> check_argument(ProgramKind kind, std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (kind == ProgramKind::shell) {
    // A shell reads its variables without asking libc. This one is nvcc's own.
    const std::string rest = boost::erase_all_copy(std::string{text}, "$CICC_PATH/");
    if (!contains(rest, '$') && !has("`") && !has(" ~")) return {};
    return unsupported("an option has a $, ` or ~, which nvcc's shell expands");
  }
  if (!is_host(kind)) return {};
  // GCC's driver hands all its options down in one text, those of response files too.
  for (const std::string_view option : split(text, '\'')) {
    if (option.starts_with("-m") && option.ends_with("=native")) {
      return unsupported(quote(option) + " depends on the processor");
    }
    for (const char* start :
         {"-fprofile", "-fauto-profile", "-fbranch-prob", "-fplugin", "-coverage", "--coverage"}) {
      if (!option.starts_with(start)) continue;
      return unsupported(quote(option) + " has effects that Kiln does not follow");
    }
  }
  return {};
}

}  // namespace

Result<std::vector<ProgramKind>> check_programs(std::span<const TracedCall> calls) {
  const std::string own_file = std::filesystem::canonical("/proc/self/exe");
  std::map<std::uint32_t, ProgramKind> started;
  std::map<std::string_view, int> unseen_runs;  // Runs less starts, by path.
  std::set<std::string_view> started_by_kiln;   // nvcc, and the tools of local steps.
  for (const TracedCall& call : calls) {
    if (call.entry.event != Event::start) continue;
    const ProgramKind kind = started[call.entry.process] = KILN_TRY(kind_of(call, own_file));
    --unseen_runs[call.second];
    if (kind == ProgramKind::nvidia) started_by_kiln.insert(call.second);
  }

  std::vector<ProgramKind> kinds{ProgramKind::step};
  for (const auto& [process, kind] : started) kinds.push_back(kind);
  for (const TracedCall& call : calls) {
    if (call.entry.process >= kinds.size()) return Error{.message = "a program did not start"};
    const ProgramKind kind = kinds[call.entry.process];
    if (call.entry.event == Event::argument) KILN_TRY(check_argument(kind, call.first));
    if (call.entry.event == Event::run && kind != ProgramKind::kiln) ++unseen_runs[call.first];
  }
  for (const auto& [program, count] : unseen_runs) {
    if (count > 0) return unwatched(program);
  }
  // Only now, so that the reason names the unwatched program where it is known.
  for (const auto& [program, count] : unseen_runs) {
    if (count < 0 && !started_by_kiln.contains(program)) {
      return unsupported(fmt::format("a program that Kiln cannot watch starts {}", quote(program)));
    }
  }
  return kinds;
}

}  // namespace kiln::nvcc
