#include "tests/support/private_home.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "core/net/tcp.hpp"
#include "core/system/home.hpp"
#include "core/system/system_calls.hpp"

namespace kiln::test {

PrivateHome::~PrivateHome() {
  kill();
  const std::string local = LocalFiles::of({path_}).value().spare_home().directory;
  std::error_code ignored;
  std::filesystem::remove_all(local, ignored);
  for (const char* suffix : {"", ".lock", ".start"})
    std::filesystem::remove(socket() + suffix, ignored);
}

std::string PrivateHome::socket() const {
  return LocalFiles::of({path_}).value().socket();
}

decltype(Command::environment) PrivateHome::environment() const {
  return {{"KILN_HOME", path_}, {"KILND_TOOLKIT", toolkit_directory()}, {"KILND_WORKERS", "2"}};
}

pid_t PrivateHome::pid() const {
  // kilnd holds this lock for as long as it lives.
  for (const std::string& path : {socket(), Home{path_}.socket()}) {
    const Descriptor file{::open((path + ".lock").c_str(), O_RDONLY | O_CLOEXEC)};
    struct flock lock{.l_type = F_WRLCK};
    if (::fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) return lock.l_pid;
  }
  return 0;
}

void PrivateHome::kill() const {
  const pid_t service = pid();
  if (service <= 0) return;
  // Its lock would not do to wait for: the kernel frees that before it closes the sockets.
  const Descriptor process = system_call::watch_process(service);
  ::kill(service, SIGKILL);
  if (!process) return;
  poll_until(process.get(), POLLIN, std::chrono::steady_clock::now() + std::chrono::minutes{1});
}

}  // namespace kiln::test
