#pragma once

// The trace: what the processes of one nvcc command looked up, in memory that they all share.
// Writing to it takes no lock, no allocation and no wrapped call, since a writer may be inside
// an allocator or the child of a `vfork`.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <string_view>

namespace kiln::trace {

/// The path of the shared memory.
constexpr const char* trace_variable = "KILN_NVCC_TRACE";
/// The paths of the command's code and of its depfile.
constexpr std::array output_variables{"KILN_NVCC_CODE", "KILN_NVCC_DEPFILE"};
constexpr std::size_t trace_bytes = std::size_t{128} << 20U;

/// The comments say what an entry's first text is, and then its second.
enum class Event : std::uint8_t {
  none,
  start,        ///< The program's file, and the path that it was started by.
  argument,     ///< One of the program's, or the options that GCC's driver hands down.
  library,      ///< A file that the loader mapped.
  search_path,  ///< PATH, for the probes that follow.
  run,          ///< A program that is about to start.
  read,         ///< A path that was opened to read.
  probe,        ///< A path that was only asked about.
  write,        ///< A path that was opened to write.
  output,       ///< One of `output_variables`, as its writer left it.
  real_path,    ///< A path, and the same without links.
  variable,     ///< Its name.
  listing,      ///< A directory whose names were read.
  clock,        ///< The time was turned into a date.
  unusual,      ///< A call whose effect no read set describes, and its path.
  // Kiln notes these for the steps that it stands in for.
  file_time,          ///< A path whose time goes into the output.
  working_directory,  ///< It goes into the output.
  local_step,         ///< A tool has seen the caller's real paths.
};

struct Head {
  std::atomic<std::uint64_t> used;  ///< Bytes after the head. It goes on counting when none fit.
  std::atomic<std::uint32_t> processes;
};

/// What a path led to.
struct Finding {
  int error = 0;  ///< If this is zero, `status` applies.
  struct stat status{};
};

/// Its two texts follow it.
struct Entry {
  Event event = Event::none;
  std::uint32_t process = 0;  ///< Counts from 1, anew at each `exec`. A `fork` keeps it.
  Finding finding;
  timespec time{};
  std::uint32_t first_size = 0;
  std::uint32_t second_size = 0;

  std::size_t whole_size() const {
    const std::size_t size = sizeof(Entry) + first_size + second_size;
    return (size + alignof(Entry) - 1) / alignof(Entry) * alignof(Entry);
  }
};

/// `getenv`, which the recorder replaces.
inline char* find_variable(std::string_view name) {
  for (char** entry = environ; entry && *entry; ++entry) {
    if (std::strncmp(*entry, name.data(), name.size()) == 0 && (*entry)[name.size()] == '=') {
      return *entry + name.size() + 1;
    }
  }
  return nullptr;
}

/// One process's end of the trace. Without `trace_variable` it does nothing. It keeps `errno`.
class Writer {
 public:
  /// Entries of process 0 count, whichever program wrote them.
  enum class Numbering : std::uint8_t { own_number, zero };

  constexpr explicit Writer(Numbering numbering) : numbering_{numbering} {}

  /// The first call must come before the process has threads.
  void note(Event event, std::string_view first = {}, std::string_view second = {},
            const Finding& finding = {}) {
    if (!has_tried_) attach();
    if (!head_) return;
    Entry entry{event,
                process_,
                finding,
                {},
                static_cast<std::uint32_t>(first.size()),
                static_cast<std::uint32_t>(second.size())};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &entry.time);
    const std::size_t start = sizeof(Head) + head_->used.fetch_add(entry.whole_size());
    if (start + entry.whole_size() > trace_bytes) return;
    char* place = reinterpret_cast<char*>(head_) + start;
    std::memcpy(place, &entry, sizeof entry);
    std::ranges::copy(second, std::ranges::copy(first, place + sizeof entry).out);
  }

 private:
  void attach() {
    has_tried_ = true;
    const char* path = find_variable(trace_variable);
    if (!path) return;
    const int saved = errno;
    const auto file = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC));
    // A raw call, since an allocator may have replaced `mmap`.
    const long start =
        ::syscall(SYS_mmap, nullptr, trace_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ::syscall(SYS_close, file);
    errno = saved;
    if (start == -1) return;
    head_ = reinterpret_cast<Head*>(start);  // NOLINT(performance-no-int-to-ptr)
    if (numbering_ == Numbering::own_number) process_ = ++head_->processes;
  }

  Numbering numbering_;
  bool has_tried_ = false;
  Head* head_ = nullptr;
  std::uint32_t process_ = 0;
};

}  // namespace kiln::trace
