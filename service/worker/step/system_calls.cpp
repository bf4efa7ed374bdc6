// kiln-worker gives NVRTC its files by replacing libc's functions. These tools have too many ways
// to a file for that, and one that was missed would fail without a word. The kernel sees them all.

#include "service/worker/step/system_calls.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "core/base/text.hpp"

namespace kiln::worker {
namespace {

// A signal handler takes no arguments of ours.
const StepJob* job = nullptr;
StepFiles* files = nullptr;
EndStep end_step = nullptr;

constexpr std::string_view own_file = "/proc/self/exe";

/// What libc and the tools' allocators read to tune themselves. They do without. This test comes
/// first and allocates nothing, because an allocator may be the caller.
bool describes_the_machine(std::string_view path) {
  constexpr std::array<std::string_view, 5> prefixes{"/sys/", "/proc/sys/", "/etc/localtime",
                                                     "/etc/malloc.conf", "/dev/urandom"};
  return std::ranges::any_of(prefixes, [&](auto prefix) { return path.starts_with(prefix); });
}

/// One trapped call.
class SystemCall {
 public:
  SystemCall(int number, const mcontext_t& context)
      : number_{number},
        arguments_{context.gregs[REG_RDI], context.gregs[REG_RSI], context.gregs[REG_RDX],
                   context.gregs[REG_R10]} {}

  long answer() const {
    switch (number_) {
      case SYS_open:
        return open(0);
      case SYS_openat:
        return open(1);
      case SYS_stat:
      case SYS_lstat:
        return status(text(0), *pointer<struct stat>(1));
      case SYS_newfstatat:
        if (text(1).empty()) return or_errno(::syscall(SYS_fstat, arguments_[0], arguments_[2]));
        return status(text(1), *pointer<struct stat>(2));
      case SYS_access: {
        struct stat unused{};
        return text(0) == own_file ? 0 : status(text(0), unused);
      }
      case SYS_readlink:
        return read_link();
      case SYS_unlink:
        return or_end(files->remove(text(0)), "removes", text(0));
      case SYS_getcwd:
        return give({job->setting.directory.c_str(), job->setting.directory.size() + 1}, 0);
      case SYS_getpid:
        return job->process_id;
      case SYS_ioctl:
        return -ENOTTY;
      case SYS_exit_group:
        end_step(static_cast<int>(arguments_[0]), {});
        return 0;
      default:
        end_step(0, fmt::format("makes system call {}, which a job may not", number_));
        return 0;
    }
  }

 private:
  template <class T>
  T* pointer(std::size_t argument) const {
    return reinterpret_cast<T*>(arguments_.at(argument));  // NOLINT(performance-no-int-to-ptr)
  }
  std::string_view text(std::size_t argument) const { return pointer<const char>(argument); }

  static long or_errno(long result) { return result < 0 ? -errno : result; }

  static long or_end(StepFiles::Answer answer, const char* verb, std::string_view path) {
    if (!answer)
      end_step(0, fmt::format("{} {}, which is not among its inputs", verb, quote(path)));
    return answer.value_or(-EACCES);
  }

  long open(std::size_t path_argument) const {
    const std::string_view path = text(path_argument);
    if (describes_the_machine(path)) return -ENOENT;
    const auto flags = static_cast<int>(arguments_.at(path_argument + 1));
    return or_end(files->open(path, flags), "opens", path);
  }

  static long status(std::string_view path, struct stat& result) {
    if (describes_the_machine(path)) return -ENOENT;
    return or_end(files->status(path, result), "looks up", path);
  }

  long read_link() const {
    if (text(0) == own_file) return give("/kiln/toolkit/bin/" + job->tool, 1);
    struct stat unused{};
    const long found = status(text(0), unused);
    return found == 0 ? -EINVAL : found;
  }

  /// Fills the buffer that this argument and the next describe.
  long give(std::string_view bytes, std::size_t argument) const {
    if (std::ssize(bytes) > arguments_.at(argument + 1)) return -ERANGE;
    return static_cast<long>(bytes.copy(pointer<char>(argument), bytes.size()));
  }

  int number_;
  std::array<greg_t, 4> arguments_;
};

void on_trapped_call(int /*signal*/, siginfo_t* call, void* interrupted) try {
  const int saved = errno;
  mcontext_t& context = static_cast<ucontext_t*>(interrupted)->uc_mcontext;
  context.gregs[REG_RAX] = SystemCall{call->si_syscall, context}.answer();
  errno = saved;
} catch (const std::exception&) {  // Out of memory or of descriptors.
  end_step(EXIT_FAILURE, {});
}

}  // namespace

void answer_trapped_calls(const StepJob& of_job, StepFiles& from_files, EndStep on_end) {
  job = &of_job;
  files = &from_files;
  end_step = on_end;
  struct sigaction action{};
  action.sa_sigaction = on_trapped_call;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;  // An answer may take calls that are trapped too.
  if (::sigaction(SIGSYS, &action, nullptr) != 0) throw_system_error("sigaction");
}

}  // namespace kiln::worker
