#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/session/compile_call.hpp"
#include "client/session/prefetch.hpp"
#include "client/transport/connection.hpp"
#include "core/protocol/command.hpp"
#include "core/protocol/step.hpp"
#include "kiln/requests.hpp"

namespace kiln {

/// Makes a compile behave as `nvrtcCompileProgram`: the service adds no headers, a cubin comes with
/// its PTX, and a compile that neutral paths would change is refused as `unsupported`.
struct DropInMode {
  std::vector<protocol::NamedHeader> named_headers;
};

struct Compiled {
  protocol::Answer answer;  ///< With the caller's own paths.
  Evidence evidence;        ///< While this holds, an equal request has the same answer.
};

/// `restore` remakes an evicted handle: the answer comes from the service, with all its bytes.
enum class Purpose : std::uint8_t { usual, restore };

/// An input as the protocol names it: by its handle, or by the digest of its bytes.
protocol::LinkInput to_protocol(const LinkInput& input);

/// The protocol's client side, under both `Client` and the drop-ins. It has no memo: each call goes
/// to the service, unless a prefetch has brought its answer. Safe to share between threads. After a
/// `fork` in a program with threads, make a new one.
///
/// An answer has the verified bytes of its products. LTO-IR, which callers seldom read, comes
/// without bytes except in drop-in mode.
class Session {
 public:
  /// Unset settings come from the environment.
  explicit Session(ClientSettings settings);

  Result<Compiled> compile(const CompileRequest& request, const DropInMode* drop_in = nullptr,
                           Purpose purpose = Purpose::usual);
  Result<protocol::Explained> explain(const CompileRequest& request);
  /// `lost_inputs` are sent along, for a service that does not have their handles.
  Result<protocol::Answer> link(const LinkRequest& request, Purpose purpose = Purpose::usual,
                                std::vector<Product> lost_inputs = {});

  /// Gives `StepRequest::compressed_inputs`. It is called only on a miss.
  using CompressInputs = std::function<std::map<std::string, std::string>()>;
  Result<protocol::Answer> step(protocol::StepRequest request, const CompressInputs& compress);
  Result<Explanation> explain(const protocol::StepRequest& request);

  /// Adds the caller's answers for these paths of a read set to the table.
  using AnswerPaths = std::function<void(const std::vector<std::string>&, FileTable&)>;
  /// A `Need` is a miss.
  Result<protocol::Reply> look_up(const protocol::CommandInputs& command,
                                  const AnswerPaths& answer_paths);
  Result<void> publish(const protocol::CommandInputs& command, protocol::CommandResult result);
  Result<Explanation> explain(const protocol::CommandInputs& command,
                              const AnswerPaths& answer_paths);

  Result<Product> product(const Handle& handle);
  Result<Record> record(const Handle& handle);

  const ClientSettings& settings() const { return settings_; }
  Connection& connection() { return connection_; }

 private:
  Result<std::unique_ptr<CompileCall>> prepare(const CompileRequest& request,
                                               const DropInMode* drop_in, Purpose purpose);
  bool uses_set(Purpose purpose) const {
    return purpose == Purpose::usual && !settings_.set.empty() && !recaches_;
  }
  std::optional<protocol::Answer> prefetched(const InputsDigest& inputs,
                                             const Prefetch::Check& agrees);
  protocol::Envelope envelope_for_nvcc() const {
    return {.wants_bytes = true, .set = settings_.set, .recache = recaches_};
  }
  protocol::ToolkitChoice toolkit_choice(const std::string& named) const;

  const ClientSettings settings_;
  const bool recaches_;  // KILN_RECACHE. Not in `ClientSettings`, whose layout is fixed.
  Connection connection_;
  HeaderCaches header_caches_;
  Prefetch prefetch_{connection_, settings_.set};
};

}  // namespace kiln
