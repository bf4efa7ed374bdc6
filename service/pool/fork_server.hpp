#pragma once

#include <sys/types.h>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "core/protocol/outcome.hpp"
#include "service/pool/job_death.hpp"
#include "service/pool/overwrite_detector.hpp"
#include "service/worker/message_socket.hpp"
#include "service/worker/messages.hpp"

namespace kiln {

using JobEnding = std::variant<worker::JobReply, JobDeath>;

/// The service's side of a fork server: a kiln-worker that has a toolkit loaded and forks a child
/// for each job. Keeps spare children forked ahead of their jobs. Safe to share between threads.
class ForkServer {
 public:
  /// A child that has had no job. It is killed when its sockets close.
  struct Child {
    worker::MessageSocket job;    ///< To the child.
    worker::MessageSocket watch;  ///< To the fork server, which reports how the child ended.
    bool is_prepared = false;
  };

  /// Blocks until the toolkit has passed its self-test. `settings` must outlive the result.
  static Result<std::shared_ptr<ForkServer>> start(const worker::ToolkitFiles& files,
                                                   const WorkerSettings& settings);
  /// Kills the fork server, and with it every child.
  ~ForkServer();

  const protocol::ToolkitInfo& info() const { return info_; }
  bool is_alive() const {
    return !was_killed_ && !control_.is_readable() && !libraries_.were_overwritten();
  }
  /// Blocks until the process answers. False if it is dead, or was killed for five seconds of
  /// silence.
  bool ping();
  /// False after a ping that failed, and while one has been waiting for two seconds.
  bool is_answering() const { return is_answering_; }

  /// Unique among the fork servers that this process starts.
  std::uint64_t serial() const { return serial_; }

  /// Runs the job in a fresh child. Blocks until it ends, or is killed for passing its deadline or
  /// for no longer being wanted. `pch` is the file for a compile's precompiled header.
  /// `prepared` is a child from `prepare_child` for that same header.
  JobEnding run(const worker::Job& job, const HeaderSource& headers,
                const worker::KeepWaiting& is_wanted, const Descriptor& pch = {},
                std::optional<Child> prepared = {});

  /// A child that reads the precompiled header now, ahead of its job.
  Child prepare_child(const Descriptor& pch, const PchPlan& plan);

 private:
  ForkServer(const worker::ToolkitFiles& files, const WorkerSettings& settings)
      : settings_{settings},
        libraries_{{files.nvrtc, files.builtins, files.linker.nvjitlink, files.linker.nvfatbin}} {}
  void fork_spares();
  Child take_child();
  /// After a job. Only an idle fork server prepares a spare child, which takes a core and memory.
  void restock() noexcept;
  JobDeath cause_of_death(const Child& child, const worker::KeepWaiting& keeps_waiting) const;

  static inline std::atomic<std::uint64_t> last_serial = 0;
  const WorkerSettings& settings_;
  std::uint64_t serial_ = ++last_serial;
  pid_t pid_ = 0;
  worker::MessageSocket control_;
  OverwriteDetector libraries_;
  protocol::ToolkitInfo info_;
  std::atomic<bool> is_answering_ = true;
  std::atomic<bool> was_killed_ = false;
  std::atomic<unsigned> running_ = 0;
  std::mutex mutex_;
  std::deque<Child> spares_;
};

}  // namespace kiln
