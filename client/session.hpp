#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/compile_call.hpp"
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

/// Speaks the protocol: each call goes to the service, for as many rounds as that takes. Safe to
/// share between threads. After a `fork` in a program with threads, make a new one.
///
/// An answer has the bytes of all its products but LTO-IR, which is seldom of use to the caller;
/// in NVRTC's manner it has those too. All bytes are verified.
class Session {
 public:
  /// Unset settings come from the environment.
  explicit Session(ClientSettings settings);

  /// In NVRTC's manner, the service adds no headers and a cubin comes with its PTX.
  Result<Compiled> compile(const CompileRequest& request, const NvrtcManner* manner = nullptr);
  Result<Explanation> explain(const CompileRequest& request);
  Result<protocol::Answer> link(const LinkRequest& request);

  Result<Product> product(const Handle& handle);
  Result<Record> record(const Handle& handle);

  const ClientSettings& settings() const { return settings_; }
  Connection& connection() { return connection_; }

 private:
  Result<std::unique_ptr<CompileCall>> prepare(const CompileRequest& request,
                                               const NvrtcManner* manner);
  protocol::ToolkitChoice toolkit_choice(const std::string& named) const;

  const ClientSettings settings_;
  Connection connection_;
  DiskMemory disk_;
};

}  // namespace kiln
