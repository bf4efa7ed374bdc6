#include "client/cli/launch.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "client/cli/print.hpp"
#include "client/dropin/common/event_log.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/system/child.hpp"
#include "core/system/environment.hpp"
#include "core/system/home.hpp"

namespace kiln::cli {
namespace {

/// Makes the file in which the drop-ins and steps are counted, in the first directory that has
/// room.
Result<std::pair<std::string, Descriptor>> make_event_log() {
  Words directories{environment_variable("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm",
                    Home::default_directory()};
  std::erase(directories, "");
  for (const std::string& directory : directories) {
    std::string path = std::filesystem::absolute(directory) / "kiln-run-XXXXXX";
    Descriptor file{::mkostemp(path.data(), O_CLOEXEC)};
    if (!file) continue;
    if (write_all(file.get(), "\n")) return std::pair{path, std::move(file)};
    ::unlink(path.c_str());
  }
  return Error{ErrorCode::bad_input,
               "no file can be written in " + printable(join(directories, ", "))};
}

}  // namespace

int exec_program(Words command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  ::execvp(arguments[0], arguments.data());
  const int status = errno == ENOENT ? 127 : 126;
  print_note(fmt::format("cannot run {}: {}", quote(command[0]), errno_text()));
  return status;
}

int run_with_stats(const std::function<int()>& exec, Launched launched) {
  const auto made = make_event_log();
  if (!made) {
    print_note("running without --stats: " + made.error().message);
    return exec();
  }
  const auto& [path, event_log] = *made;
  ::setenv(dropin::event_log_variable, path.c_str(), 1);
  const bool is_nvcc = launched == Launched::nvcc;
  const int status =
      run_child_and_wait(exec, is_nvcc ? Interrupt::leave_to_group : Interrupt::pass_on).status;
  ::unlink(path.c_str());
  const auto content = read_all(event_log.get(), path, limits::job_bytes);
  // Many an nvcc command has no step, which needs no reason.
  if (const std::string why = content ? dropin::why_nothing_was_served(*content) : "";
      !why.empty() && !is_nvcc) {
    print_note("nothing was served: " + why);
  }
  for (const auto& [event, label] : {std::pair{dropin::RunEvent::local_step, "ran locally: "},
                                     {dropin::RunEvent::not_whole, "not stored whole: "}}) {
    const std::string why = content ? dropin::reasons_for(event, *content) : "";
    if (!why.empty()) print_note(label + why);
  }
  print_note(content ? dropin::summarise_events(*content) : content.error().message);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace kiln::cli
