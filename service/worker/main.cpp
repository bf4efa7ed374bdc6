// kiln-worker: loads one toolkit, and forks a child from itself for each job that kilnd has.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "core/base/codec.hpp"
#include "service/worker/fork_server.hpp"
#include "service/worker/sandbox.hpp"

namespace kiln::worker {
namespace {

/// A sandbox cannot be left, so a child tries it out.
std::vector<std::string> probe_sandbox() {
  auto [ours, theirs] = MessageSocket::pair();
  const pid_t pid = ::fork();
  if (pid < 0) throw_system_error("fork");
  if (pid == 0) ::_exit(theirs.send(encode(enter_sandbox())) ? EXIT_SUCCESS : EXIT_FAILURE);
  theirs = {};
  const auto report = ours.receive();
  ::waitpid(pid, nullptr, 0);
  if (!report) throw std::runtime_error{"a child did not survive entering the sandbox"};
  return decode<std::vector<std::string>>(report->bytes).value();
}

int run() {
  const MessageSocket control{Descriptor{control_descriptor}};
  const auto first = control.receive();
  const auto start = first ? decode<Start>(first->bytes) : std::nullopt;
  if (!start) {
    std::fputs("kiln-worker is started by kilnd, and is of no use by itself.\n", stderr);
    return 2;
  }

  ::tzset();
  auto toolkit = Toolkit::load(start->files);
  if (!toolkit) {
    control.send(encode(Started{toolkit.error()}));
    return 1;
  }
  protocol::ToolkitInfo info = toolkit->info;
  info.sandbox_gaps = probe_sandbox();
  const ChildSetup setup{*std::move(toolkit), start->limits,
                         LeanMemory::arrange(start->limits.memory_bytes), info.sandbox_gaps.size()};
  control.send(encode(Started{std::move(info)}));
  serve_forks(setup, control);
  return 0;
}

}  // namespace
}  // namespace kiln::worker

int main() try { return kiln::worker::run(); } catch (const std::exception& error) {
  std::fprintf(stderr, "kiln-worker: %s\n", error.what());
  return 1;
}
