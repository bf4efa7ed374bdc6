// The other half of libkiln-run.so: a process that turns out to be nvcc, or one of its steps,
// becomes `kiln` before its `main` runs. So nvcc keeps its own path, profile and toolkit, whoever
// chose it and whichever wrappers it has, and a step knows just which file nvcc would have run.

#include "client/dropin/preload/nvcc_handover.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "client/dropin/preload/own_folder.hpp"
#include "core/toolkit/step_tools.hpp"

namespace kiln::nvcc {
namespace {

bool is_handed_over(const char* path) {
  const std::string_view name = ::basename(path);
  const char* context = std::getenv(context_variable);
  if (!context) return name == "nvcc";
  return std::strcmp(context, no_context) != 0 &&
         (name == "fatbinary" || std::ranges::count(step_tool_names, name) > 0);
}

/// If `kiln` cannot be run, the program goes on as itself.
[[gnu::constructor]] void hand_over(int count, char** arguments) {
  if (count < 1 || !is_handed_over(arguments[0])) return;
  std::array<char, PATH_MAX> program{};
  if (::readlink("/proc/self/exe", program.data(), program.size() - 1) < 0) return;
  if (!is_handed_over(program.data())) return;  // Such as a link named nvcc that leads to ccache.

  auto kiln = dropin::in_own_folder("../../bin/kiln");
  const std::array first{kiln.data(), const_cast<char*>(handover_flag), program.data()};
  auto** words = static_cast<char**>(std::calloc(first.size() + count + 1, sizeof(char*)));
  if (!words) return;
  std::copy_n(arguments, count, std::ranges::copy(first, words).out);
  ::execv(kiln.data(), words);
  std::free(static_cast<void*>(words));
}

}  // namespace
}  // namespace kiln::nvcc
