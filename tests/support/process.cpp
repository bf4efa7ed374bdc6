#include "tests/support/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/base/text.hpp"

namespace kiln::test {
namespace {

Descriptor appendable_file(std::string_view content = {}) {
  Descriptor file = memory_file(content);
  ::fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string content_of(const Descriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get())).value();
}

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry; ++entry) {
    const std::string text{*entry};
    const std::string name = text.substr(0, text.find('='));
    const bool is_setting = name.starts_with("KILN") && !name.starts_with("KILN_TEST_");
    if (!is_setting && !command.environment.contains(name)) entries.push_back(text);
  }
  for (const auto& [name, value] : command.environment) {
    if (value) entries.push_back(fmt::format("{}={}", name, *value));
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

Process::Process(const Command& command) : out_{appendable_file()}, err_{appendable_file()} {
  const Descriptor input = memory_file(command.input);
  std::vector<std::string> words = command.arguments;
  std::vector<std::string> entries = environment_of(command);
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(entries);
  const std::string complaint = fmt::format("cannot run {}\n", words.at(0));

  pid_ = ::fork();
  if (pid_ < 0) throw_system_error("fork");
  if (pid_ > 0) {
    ::setpgid(pid_, pid_);
    return;
  }
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(input.get(), STDIN_FILENO);
  ::dup2(out_.get(), STDOUT_FILENO);
  ::dup2(err_.get(), STDERR_FILENO);
  if (command.directory.empty() || ::chdir(command.directory.c_str()) == 0) {
    ::execvpe(arguments[0], arguments.data(), environment.data());
  }
  write_all(STDERR_FILENO, complaint);
  ::_exit(127);
}

Process::~Process() {
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool Process::running() {
  // It stays a zombie until the destructor, so that its id cannot go to another process.
  siginfo_t ending{};
  if (!status_ && ::waitid(P_PID, pid_, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 &&
      ending.si_pid != 0) {
    status_ = ending.si_status + (ending.si_code == CLD_EXITED ? 0 : 128);
  }
  return !status_;
}

void Process::signal(int number) {
  if (running()) ::kill(pid_, number);
}

Finished Process::wait(std::chrono::seconds timeout) {
  if (!eventually([&] { return !running(); }, timeout)) {
    throw std::runtime_error{"the program did not end in time:\n" + err()};
  }
  return {*status_, out(), err()};
}

std::string Process::out() const {
  return content_of(out_);
}

std::string Process::err() const {
  return content_of(err_);
}

Finished run(const Command& command) {
  return Process{command}.wait();
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds timeout) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (auto pause = 1ms; !condition(); pause = std::min(pause + 1ms, 20ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace kiln::test
