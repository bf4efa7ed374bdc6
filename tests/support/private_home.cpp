#include "tests/support/private_home.hpp"

#include <fcntl.h>

#include <csignal>

#include "core/system/home.hpp"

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
  ::kill(service, SIGKILL);
  eventually([&] { return pid() != service; });
}

}  // namespace kiln::test
