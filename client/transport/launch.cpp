#include "client/transport/launch.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <vector>

#include "client/transport/socket.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/system/search_path.hpp"
#include "core/system/spawn.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Starts each line of kilnd's output that is meant for the user rather than the log.
constexpr std::string_view start_of_message = "kilnd: ";

std::vector<std::string> environment_for(const Home& home) {
  constexpr std::array<std::string_view, 4> left_out{"LD_PRELOAD", "LD_AUDIT", "KILN_TOKEN",
                                                     "KILN_HOME"};
  std::vector<std::string> variables{"KILN_HOME=" + home.directory};
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text{*entry};
    if (!contains(left_out, text.substr(0, text.find('=')))) variables.emplace_back(text);
  }
  return variables;
}

/// Runs kilnd with none of the caller's descriptors, signal settings, session or directory.
pid_t spawn_kilnd(const Home& home, const std::string& socket, int output) {
  const std::string kilnd = find_kilnd();
  if (kilnd.empty()) {
    fail_to_launch(
        "kilnd is neither beside this program nor on PATH; add Kiln's bin directory to PATH, or "
        "set KILN_SERVER to use another service");
  }
  const auto pid = spawn_process(
      {.arguments = {kilnd, "--private", "--listen", "unix:" + socket, "--data", home.data()},
       .environment = environment_for(home),
       .redirections = {{STDOUT_FILENO, output}, {STDERR_FILENO, STDOUT_FILENO}, {STDIN_FILENO}},
       .isolation = SpawnOptions::Isolation::session});
  if (!pid) fail_to_launch(pid.error().message + "; install Kiln again, or set KILN_SERVER");
  return *pid;
}

bool has_address(std::string_view output) {
  return output.starts_with("unix:") || output.find("\nunix:") != std::string_view::npos;
}

/// What kilnd writes until it prints its address, or ends.
std::string read_until_ready(int output, Deadline deadline, WaitNotice& notice) {
  std::string text;
  std::array<char, 4096> piece{};
  while (!has_address(text) && text.size() < limits::log_bytes) {
    while (!wait_for(output, POLLIN, Deadline::clock::now() + 100ms)) {
      if (Deadline::clock::now() > deadline) {
        fail_to_launch("it is not ready in time; if its home is on a slow disk, set KILN_HOME",
                       text);
      }
      notice.explain("waiting for the private service to start");
    }
    const ssize_t count = TEMP_FAILURE_RETRY(::read(output, piece.data(), piece.size()));
    if (count <= 0) break;
    text.append(piece.data(), count);
  }
  return text;
}

}  // namespace

void fail_to_launch(std::string_view reason, std::string log) {
  throw Failure{{ErrorCode::unreachable,
                 fmt::format("cannot start the private service: {}", reason), std::move(log)}};
}

std::string find_kilnd() {
  std::vector<fs::path> directories;
  std::error_code unresolved;
  const auto add_beside = [&](const char* file) {
    const fs::path directory = fs::canonical(file, unresolved).parent_path();
    if (unresolved) return;
    directories.insert(directories.end(), {directory, directory.parent_path() / "bin"});
  };
  // The library that holds this code. Its name is empty if the program itself does.
  Dl_info symbol{};
  link_map* library = nullptr;
  if (::dladdr1(&start_of_message, &symbol, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP)) {
    add_beside(library->l_name);
    // The drop-in libraries lie one level down, in lib/kiln.
    if (!directories.empty()) add_beside(fs::path{directories[0]}.c_str());
  }
  add_beside("/proc/self/exe");
  for (const fs::path& directory : directories) {
    if (is_program(directory / "kilnd")) return fs::canonical(directory / "kilnd", unresolved);
  }
  const std::string on_path = find_on_path("kilnd");
  return on_path.empty() ? "" : fs::canonical(on_path, unresolved);
}

void launch_kilnd(const Home& home, const std::string& socket, Deadline deadline,
                  WaitNotice& notice) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_launch(errno_text());
  const Descriptor output{ends[0]};
  const pid_t launcher = spawn_kilnd(home, socket, Descriptor{ends[1]}.get());

  // With --private, kilnd forks and its first process exits, so `waitpid` does not block.
  const std::string text = read_until_ready(output.get(), deadline, notice);
  TEMP_FAILURE_RETRY(::waitpid(launcher, nullptr, 0));
  if (!has_address(text)) {
    fail_to_launch(
        "kilnd ended while starting; fix what it reports, "
        "or set KILN_SERVER to use another service",
        text);
  }
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(start_of_message)) tell_user(line.substr(start_of_message.size()));
  }
}

}  // namespace kiln
