// libkiln-step.so, which kilnd preloads into cudafe++, cicc or ptxas to make it one step's process.
// It receives the job and enters the sandbox before any of the tool's own code runs.

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>

#include "core/base/codec.hpp"
#include "service/worker/message_socket.hpp"
#include "service/worker/sandbox.hpp"
#include "service/worker/step/system_calls.hpp"
#include "service/worker/step/variables.hpp"

namespace kiln::worker {
namespace {

struct Step {
  Step() {
    if (::dup2(standard_output.get(), STDOUT_FILENO) < 0) throw_system_error("dup2");
    arguments.push_back(job.tool.data());
    for (std::string& word : job.setting.arguments) arguments.push_back(word.data());
    arguments.push_back(nullptr);
  }

  const pid_t process = ::getpid();
  const MessageSocket service{Descriptor{control_descriptor}};
  StepJob job = decode<StepJob>(service.receive().value().bytes).value();
  StepFiles files{job};
  const Descriptor standard_output = memory_file();
  const Descriptor standard_error{::dup(STDERR_FILENO)};  // kilnd has made it a file in memory.
  std::vector<char*> arguments;
};

Step* step = nullptr;  // Never destroyed: the reply comes after the tool's static destructors.

void end_step(int status, const std::string& refusal) {
  StepReply reply{.status = static_cast<std::uint8_t>(status),
                  .refusal = refusal,
                  .log = std::string{MappedFile{step->standard_error}.bytes()}};
  if (status == 0 && refusal.empty()) {
    if (auto outputs = step->files.outputs()) {
      reply.output = {*std::move(outputs), std::string{MappedFile{step->standard_output}.bytes()},
                      variables_asked_for()};
    } else {
      reply.refusal = outputs.error().message;
    }
  }
  step->service.send(encode(reply));
  // `exit_group` would be trapped.
  ::syscall(SYS_tgkill, step->process, ::syscall(SYS_gettid), SIGKILL);
}

void begin_step() try {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  step = new Step;
  ::tzset();
  replace_environment(step->job.setting.shell_directory);
  limit_resources(step->job.limits, 0);
  answer_trapped_calls(step->job, step->files, end_step);
  for (const std::string& gap : enter_sandbox(OtherCalls::trap)) {
    if (step->job.needs_landlock || gap.starts_with("seccomp")) throw std::runtime_error{gap};
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "libkiln-step.so: %s\n", error.what());
  std::raise(SIGABRT);
  ::_exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace kiln::worker

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
extern "C" {

/// glibc's way from a program's entry point to its constructors and its `main`.
int __libc_start_main(void* main, int /*count*/, char** /*arguments*/, void* init, void* fini,
                      void* loader_fini, void* stack_end) {
  using namespace kiln::worker;
  const auto start =
      reinterpret_cast<decltype(&__libc_start_main)>(::dlsym(RTLD_NEXT, "__libc_start_main"));
  begin_step();
  return start(main, static_cast<int>(step->arguments.size() - 1), step->arguments.data(), init,
               fini, loader_fini, stack_end);
}

/// The clock is read without a system call. It goes into module ids.
std::time_t time(std::time_t* copy) noexcept {
  if (copy) *copy = 0;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-reserved-identifier)
