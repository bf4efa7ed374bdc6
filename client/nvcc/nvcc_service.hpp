#pragma once

#include "client/dropin/common/event_log.hpp"
#include "client/nvcc/step.hpp"
#include "client/nvcc/whole/whole_command.hpp"
#include "client/session/session.hpp"
#include "core/system/home.hpp"

namespace kiln::nvcc {

template <class Output>
struct Served {
  Output output;
  protocol::Answer answer;  ///< Without its product.
};

struct CommandLookup {
  std::optional<Served<protocol::CommandOutput>> hit;
  bool may_publish = false;  ///< Only after a miss.
};

/// These two are for `--stats`. `asked` is when the wait for the answer began.
void count(dropin::RunEvent event, std::string_view detail = {});
void count_answer(const protocol::Answer& answer, std::chrono::steady_clock::time_point asked);

/// The calls to the service for a command and its steps. Each of those is a process of its own, so
/// what is worth remembering between them goes into files on the local disk.
class NvccService {
 public:
  NvccService();

  const DigestMemo& digests() const { return digests_; }

  Result<Served<protocol::StepOutput>> run(const Program& tool, const Step& step);
  Result<Explanation> explain(const Program& tool, const Step& step);

  Result<CommandLookup> look_up(const WholeCommand& command);
  Result<void> publish(const WholeCommand& command, protocol::CommandResult result);
  Result<Explanation> explain(const WholeCommand& command);

 private:
  /// Fails at once, or falls back, if the service was out of reach a moment ago.
  auto unless_out(const auto& call) -> decltype(call());
  template <class Reply>
  Result<Reply> ask(const Program& tool, const Step& step, const auto& call);
  /// Empty if there is no directory for such files.
  std::string note_path(const std::string& name) const;

  Session session_;
  const Result<LocalFiles> local_files_;
  const DigestMemo digests_{note_path("digests")};
};

}  // namespace kiln::nvcc
