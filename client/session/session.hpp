#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/session/compile_call.hpp"
#include "client/session/prefetch.hpp"
#include "client/transport/connection.hpp"
#include "kiln/requests.hpp"

namespace kiln {

/// What a compile needs in order to stand in for `nvrtcCompileProgram`.
struct NvrtcManner {
  std::vector<protocol::NamedHeader> named_headers;
};

struct Compiled {
  protocol::Answer answer;  ///< With the caller's own paths.
  Evidence evidence;        ///< While it holds, an equal request has this answer.
};

/// Whether a call is to bring back a handle that the service has lost. Its answer then comes from
/// the service, and with all bytes.
enum class Purpose : std::uint8_t { usual, restore };

/// Speaks the protocol: each call goes to the service, for as many rounds as that takes, unless the
/// working set has brought its answer. Safe to share between threads. After a `fork` in a program
/// with threads, make a new one.
///
/// An answer has the bytes of all its products but LTO-IR, which is seldom of use to the caller;
/// in NVRTC's manner it has those too. All bytes are verified.
class Session {
 public:
  /// Unset settings come from the environment.
  explicit Session(ClientSettings settings);

  /// In NVRTC's manner, the service adds no headers and a cubin comes with its PTX, and a compile
  /// that neutral paths would change is refused as `unsupported`.
  Result<Compiled> compile(const CompileRequest& request, const NvrtcManner* manner = nullptr,
                           Purpose purpose = Purpose::usual);
  Result<Explanation> explain(const CompileRequest& request);
  /// `lost_inputs` are sent along, for a service that does not have their handles.
  Result<protocol::Answer> link(const LinkRequest& request, Purpose purpose = Purpose::usual,
                                std::vector<Product> lost_inputs = {});

  Result<Product> product(const Handle& handle);
  Result<Record> record(const Handle& handle);

  const ClientSettings& settings() const { return settings_; }
  Connection& connection() { return connection_; }

 private:
  Result<std::unique_ptr<CompileCall>> prepare(const CompileRequest& request,
                                               const NvrtcManner* manner, Purpose purpose);
  bool uses_set(Purpose purpose) const {
    return purpose == Purpose::usual && !settings_.set.empty() && !recaches_;
  }
  std::optional<protocol::Answer> prefetched(CompileCall& compile);
  std::optional<protocol::Answer> prefetched(const InputsDigest& inputs,
                                             const Prefetch::Check& agrees);
  protocol::ToolkitChoice toolkit_choice(const std::string& named) const;

  const ClientSettings settings_;
  const bool recaches_;  // KILN_RECACHE, for which `ClientSettings` has no room.
  Connection connection_;
  DiskMemory disk_;
  Prefetch prefetch_{connection_, settings_.set};
};

}  // namespace kiln
