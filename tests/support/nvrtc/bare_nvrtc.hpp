#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/protocol/protocol.hpp"
#include "kiln/client.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

using Words = std::vector<std::string>;

struct BareResult {
  bool succeeded = false;
  std::string log;
  std::string bytes;  ///< Of the kind that the request names.
  LoweredNames names;
};

/// The request through the toolkit's NVRTC in this process, on the real disk.
BareResult compile_bare(const CompileRequest& request,
                        const std::vector<protocol::NamedHeader>& headers = {});
/// The `-I` options for the toolkit's own headers.
Words toolkit_includes();
/// The log with the toolkit's headers named as a service names its own.
std::string with_neutral_toolkit(std::string log);
Version bare_version();

/// Each function's instructions.
std::map<std::string, std::string> code_of(const std::string& cubin);

/// The real service and a client of it.
struct Kiln {
  explicit Kiln(Words flags = {}) : service{std::move(flags)} {}

  /// For sm_90 unless the request says otherwise, from a client that remembers nothing.
  Result<Artifact> compile(const CompileRequest& request) const;
  Client newcomer() const;
  std::string bytes(const Result<Artifact>& artifact) const;
  /// The number that the source's one kernel stores.
  int stored_number(CompileRequest request) const;

  /// How the request's stored result was compiled, or else how it would be now.
  PrecompiledHeaderUse header_use(const CompileRequest& request) const;
  /// Whether that is from a header with all of its leading includes.
  bool starts_from_header(const CompileRequest& request) const;
  /// Compiles variants of the request until a header is made for it, or declined.
  void offer_prefix(const CompileRequest& request) const;
  /// The same, and then one more variant, which must start from that header.
  void precompile(const CompileRequest& request) const;

  Service service;
};

/// The same code under a key that is new.
CompileRequest variant_of(CompileRequest request);

/// A source whose kernel stores the expression, after the given lines.
std::string storing(std::string_view expression, std::string_view lines = "");

}  // namespace kiln::test
