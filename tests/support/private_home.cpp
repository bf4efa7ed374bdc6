#include "tests/support/private_home.hpp"

#include <fcntl.h>

#include <csignal>

#include "core/home.hpp"

namespace kiln::test {

PrivateHome::~PrivateHome() {
  kill();
}

decltype(Command::environment) PrivateHome::environment() const {
  return {{"KILN_HOME", path_}, {"KILND_TOOLKIT", toolkit_directory()}, {"KILND_WORKERS", "2"}};
}

pid_t PrivateHome::pid() const {
  // kilnd holds this lock for as long as it lives.
  const std::string path = Home{path_}.socket() + ".lock";
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock lock{.l_type = F_WRLCK};
  const bool held = file && ::fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  return held ? lock.l_pid : 0;
}

void PrivateHome::kill() const {
  const pid_t service = pid();
  if (service <= 0) return;
  ::kill(service, SIGKILL);
  eventually([&] { return pid() != service; });
}

}  // namespace kiln::test
