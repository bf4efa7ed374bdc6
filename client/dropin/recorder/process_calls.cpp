// A program's start, and its calls about other programs, variables and the date.

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <tuple>

#include "client/dropin/recorder/recorder.hpp"

namespace kiln::trace {
namespace {

using Path = std::array<char, PATH_MAX>;
using Words = char* const*;

const char* note_search_path() {
  const char* directories = find_variable("PATH");
  if (!directories) directories = "/bin:/usr/bin";  // As execvp.
  writer.note(Event::search_path, directories);
  return directories;
}

/// The last library of LD_PRELOAD starts first, so this comes before any handover to `kiln`.
[[gnu::constructor]] void note_start(int count, char** arguments) {
  Path program{};
  std::ignore = ::readlink("/proc/self/exe", program.data(), program.size() - 1);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* started_by = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  writer.note(Event::start, program.data(), started_by, find("/proc/self/exe"));
  for (int i = 1; i < count; ++i) writer.note(Event::argument, arguments[i]);
  if (const char* options = find_variable("COLLECT_GCC_OPTIONS")) {
    writer.note(Event::argument, options);
  }
  note_search_path();
  const auto note_library = [](dl_phdr_info* library, std::size_t, void*) {
    const Finding finding = find(library->dlpi_name);
    if (finding.error == 0) writer.note(Event::library, library->dlpi_name, {}, finding);
    return 0;
  };
  ::dl_iterate_phdr(note_library, nullptr);
}

/// True if the file is one to run.
bool note_run(const char* path) {
  const Finding finding = find(path);
  writer.note(Event::probe, path, {}, finding);
  const bool can_run = finding.error == 0 && S_ISREG(finding.status.st_mode) &&
                       ::syscall(SYS_access, path, X_OK) == 0;
  if (can_run) writer.note(Event::run, path);
  return can_run;
}

/// Follows libc's search, which calls nothing that can be replaced.
void note_search_and_run(const char* name) {
  if (std::strchr(name, '/')) {
    note_run(name);
    return;
  }
  for (const char* directory = note_search_path();; ++directory) {
    const auto size = static_cast<int>(std::strcspn(directory, ":"));
    Path path{};
    std::snprintf(path.data(), path.size(), "%.*s%s%s", size, directory, size ? "/" : "", name);
    directory += size;
    if (note_run(path.data()) || !*directory) return;
  }
}

}  // namespace

KILN_REPLACE(int, execve, const char* path, Words arguments, Words variables) {
  note_run(path);
  return static_cast<int>(::syscall(SYS_execve, path, arguments, variables));
}

KILN_REPLACE(int, execv, const char* path, Words arguments) {
  return replaced_execve(path, arguments, environ);
}

KILN_REPLACE(int, execvp, const char* name, Words arguments) {
  note_search_and_run(name);
  return ::execvpe(name, arguments, environ);
}

KILN_REPLACE(int, posix_spawn, pid_t* child, const char* path, const void* actions,
             const void* attributes, Words arguments, Words variables) {
  note_run(path);
  return next<decltype(replaced_posix_spawn)>("posix_spawn", "GLIBC_2.15")(
      child, path, actions, attributes, arguments, variables);
}

KILN_REPLACE(int, posix_spawnp, pid_t* child, const char* name, const void* actions,
             const void* attributes, Words arguments, Words variables) {
  note_search_and_run(name);
  return next<decltype(replaced_posix_spawnp)>("posix_spawnp", "GLIBC_2.15")(
      child, name, actions, attributes, arguments, variables);
}

KILN_REPLACE(int, system, const char* command) {
  note_run("/bin/sh");
  return next<decltype(replaced_system)>("system")(command);
}

KILN_REPLACE(char*, getenv, const char* name) {
  writer.note(Event::variable, name);
  return find_variable(name);
}
KILN_ALSO(secure_getenv, getenv);

// GCC reads the clock in every run, but needs a date only for `__DATE__`, `__TIME__` and
// `__TIMESTAMP__`. With SOURCE_DATE_EPOCH, the first two call `gmtime` instead.
KILN_REPLACE(tm*, localtime, const time_t* time) {
  writer.note(Event::clock);
  return next<decltype(replaced_localtime)>("localtime")(time);
}

}  // namespace kiln::trace
