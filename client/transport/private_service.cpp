#include "client/transport/private_service.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <thread>
#include <vector>

#include "client/transport/socket.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// A first start reads and tests a whole toolkit, perhaps from a cold disk.
constexpr auto start_timeout = 2min;

[[noreturn]] void fail(std::string_view reason, std::string log = {}) {
  throw Failure{{ErrorCode::unreachable, concat("cannot start the private service: ", reason),
                 std::move(log)}};
}

std::string find_kilnd() {
  std::vector<fs::path> directories;
  const auto add_beside = [&](const char* file) {
    std::error_code unresolved;
    const fs::path directory = fs::canonical(file, unresolved).parent_path();
    if (unresolved) return;
    directories.insert(directories.end(), {directory, directory.parent_path() / "bin"});
  };
  // The library that holds this code. Its name is empty if the program itself does.
  Dl_info symbol{};
  link_map* library = nullptr;
  if (::dladdr1(&start_timeout, &symbol, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP)) {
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
    if (::access(program.c_str(), X_OK) == 0) return fs::absolute(program);
  }
  fail("kilnd is neither beside this program nor on PATH; set KILN_SERVER to use another service");
}

/// Held by the one caller that may start the service.
class StartLock {
 public:
  StartLock(const Home& home, Deadline deadline) {
    const std::string path = home.directory + "/start.lock";
    file_ = Descriptor{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    if (!file_) fail(concat("cannot open ", quote(path), ": ", errno_text()));
    while (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) fail(concat("cannot lock ", quote(path), ": ", errno_text()));
      if (Deadline::clock::now() > deadline) fail("another program is stuck starting it");
      std::this_thread::sleep_for(10ms);
    }
  }
  // Closing is not enough if another thread has forked meanwhile.
  ~StartLock() { ::flock(file_.get(), LOCK_UN); }

 private:
  Descriptor file_;
};

std::vector<char*> inherited_environment() {
  std::vector<char*> variables;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text{*entry};
    if (!text.starts_with("LD_PRELOAD=") && !text.starts_with("KILN_TOKEN=")) {
      variables.push_back(*entry);
    }
  }
  variables.push_back(nullptr);
  return variables;
}

/// Runs kilnd with none of the caller's descriptors, signal settings, session or directory.
pid_t spawn(const Home& home, int output) {
  std::array<std::string, 6> words{find_kilnd(), "--private", "--listen", "unix:" + home.socket(),
                                   "--data",     home.data()};
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const std::vector<char*> environment = inherited_environment();
  const std::string log = home.log();

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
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
    fail(concat("cannot run ", quote(words[0]), ": ", std::generic_category().message(error)));
  }
  return pid;
}

/// False if kilnd ended without getting ready.
bool start(const Home& home, Deadline deadline) {
  ::rename(home.log().c_str(), (home.log() + ".old").c_str());
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail(errno_text());
  const Descriptor output{ends[0]};
  const pid_t launcher = spawn(home, Descriptor{ends[1]}.get());

  // With --private, kilnd goes on in a child, which prints its address once it is ready.
  const bool answered = wait_for(output.get(), POLLIN, deadline);
  TEMP_FAILURE_RETRY(::waitpid(launcher, nullptr, answered ? 0 : WNOHANG));
  if (!answered) fail(concat("it is not ready in time; see ", quote(home.log())));
  char first = 0;
  return TEMP_FAILURE_RETRY(::read(output.get(), &first, 1)) == 1;
}

std::unique_ptr<Stream> try_connect(const Home& home, Deadline deadline) {
  try {
    return connect_socket({.socket_path = home.socket()}, deadline);
  } catch (const TransportError&) {
    return nullptr;
  }
}

}  // namespace

std::unique_ptr<Stream> connect_or_start(const Home& home, Deadline deadline) {
  if (auto stream = try_connect(home, deadline)) return stream;
  if (const auto made = make_private_directory(home.directory); !made) fail(made.error().message);

  deadline = Deadline::clock::now() + start_timeout;
  const StartLock lock{home, deadline};
  if (auto stream = try_connect(home, deadline)) return stream;
  if (start(home, deadline)) return connect_socket({.socket_path = home.socket()}, deadline);
  // It may have lost to a kilnd that someone started by hand.
  if (auto stream = try_connect(home, deadline)) return stream;
  const auto log = read_file(home.log(), limits::log_bytes);
  fail("kilnd ended while starting", log ? *log : "");
}

}  // namespace kiln
