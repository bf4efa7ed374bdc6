#pragma once

// NVIDIA's libraries as a program would use them without Kiln.

#include <sys/types.h>

#include "compiler/nvrtc.hpp"
#include "linker/nvjitlink.hpp"
#include "probe.hpp"
#include "service/worker/message_socket.hpp"

namespace kiln::probe {

class BareNvrtc {
 public:
  BareNvrtc(const std::string& toolkit, Arguments options);
  /// Gives a cubin, or LTO-IR if the options have `-dlto`.
  std::string compile(const std::string& source, const Arguments& names = {}) const;

 private:
  Nvrtc api_;
  Arguments options_;
};

class BareNvJitLink {
 public:
  explicit BareNvJitLink(const std::string& toolkit);
  /// Links two pieces of LTO-IR to a cubin.
  std::string link(const std::string& first, const std::string& second,
                   const std::string& arch_option) const;

 private:
  NvJitLinkApi api_;
};

/// One member of a process pool: a forked process with a `BareNvrtc` of its own. Make it before
/// this process starts any thread.
class NvrtcProcess {
 public:
  NvrtcProcess(const std::string& toolkit, const Arguments& options);
  ~NvrtcProcess();
  NvrtcProcess(const NvrtcProcess&) = delete;
  NvrtcProcess& operator=(const NvrtcProcess&) = delete;

  /// Waits for the compile. The cubin is not sent back, which favours the pool.
  void compile(const std::string& source) const;

 private:
  worker::MessageSocket socket_;
  pid_t pid_ = -1;
};

}  // namespace kiln::probe
