#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/files.hpp"

namespace kiln::test {

/// Long enough for a heavily loaded machine. Only a test that fails waits this long.
constexpr std::chrono::seconds patience{180};

struct Command {
  std::vector<std::string> arguments;  ///< The program first: a path, or a name on PATH.
  /// On top of the test's own, less its KILN_* and KILND_* variables. `nullopt` unsets one.
  std::map<std::string, std::optional<std::string>> environment{};
  std::filesystem::path directory{};
  std::string input{};
};

struct Finished {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

/// A program that runs beside the test, in a process group of its own. The group is killed with
/// this object, and the program also if the thread that started it dies.
class Process {
 public:
  explicit Process(const Command& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  /// Throws if the program does not end in time.
  Finished wait(std::chrono::seconds timeout = patience);

  /// What it has printed so far.
  std::string out() const;
  std::string err() const;

 private:
  Descriptor out_;
  Descriptor err_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

Finished run(const Command& command);

/// Waits for a condition that no event announces. False if it does not come about in time.
bool eventually(const std::function<bool()>& condition, std::chrono::seconds timeout = patience);

}  // namespace kiln::test
