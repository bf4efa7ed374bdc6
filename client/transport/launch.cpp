#include "client/transport/launch.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <vector>

#include "client/transport/socket.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Of the lines that kilnd writes for a person, apart from its log.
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

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// Runs kilnd with none of the caller's descriptors, signal settings, session or directory.
pid_t spawn(const Home& home, const std::string& socket, int output) {
  std::vector<std::string> words{find_kilnd(),     "--private", "--listen",
                                 "unix:" + socket, "--data",    home.data()};
  if (words[0].empty()) {
    fail_to_launch(
        "kilnd is neither beside this program nor on PATH; set KILN_SERVER to use another service");
  }
  std::vector<std::string> variables = environment_for(home);
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  ::posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, arguments[0], &actions, &attributes, arguments.data(),
                                  environment.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail_to_launch(
        fmt::format("cannot run {}: {}", quote(words[0]), std::generic_category().message(error)));
  }
  return pid;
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
      if (Deadline::clock::now() > deadline) fail_to_launch("it is not ready in time", text);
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
  if (const char* path = std::getenv("PATH")) {
    for (const std::string_view directory : split(path, ':')) directories.emplace_back(directory);
  }
  for (const fs::path& directory : directories) {
    const fs::path program = directory / "kilnd";
    if (::access(program.c_str(), X_OK) == 0) return fs::canonical(program, unresolved);
  }
  return {};
}

void launch_kilnd(const Home& home, const std::string& socket, Deadline deadline,
                  WaitNotice& notice) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_launch(errno_text());
  const Descriptor output{ends[0]};
  const pid_t launcher = spawn(home, socket, Descriptor{ends[1]}.get());

  // With --private, kilnd goes on in a child, so the launcher has ended by then.
  const std::string text = read_until_ready(output.get(), deadline, notice);
  TEMP_FAILURE_RETRY(::waitpid(launcher, nullptr, 0));
  if (!has_address(text)) fail_to_launch("kilnd ended while starting", text);
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(start_of_message)) tell_user(line.substr(start_of_message.size()));
  }
}

}  // namespace kiln
