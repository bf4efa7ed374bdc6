#pragma once

#include <string>

#include "core/text.hpp"
#include "kiln/client.hpp"
#include "tests/support/files.hpp"

namespace kiln::test {

/// Numbered kernels that include one header on disk. A cubin spells out its number and the header's
/// mark, so a wrong or stale one shows without a second compile.
class MarkedKernels {
 public:
  explicit MarkedKernels(std::string mark = "first") { set_mark(std::move(mark)); }

  void set_mark(std::string mark) {
    mark_ = std::move(mark);
    directory_.write("include/mark.h", concat("#define MARK \"", mark_, "\"\n"));
  }

  const TempDir& directory() const { return directory_; }

  CompileRequest request(unsigned number, Kind emit = Kind::cubin) const {
    return {.source = concat("#include <mark.h>\n__device__ char label", number, "[] = \"<", number,
                             " \" MARK \">\";\nextern \"C\" __global__ void k", number,
                             "(char* out) { *out = label", number, "[threadIdx.x]; }\n"),
            .path = directory_ / "marked.cu",
            .options = {"-arch=sm_90", concat("-I", (directory_ / "include").string())},
            .emit = emit};
  }

  /// Empty if the handle's bytes hold that kernel with the present mark. Otherwise, what is wrong.
  std::string fault_in(const Client& client, const Result<Artifact>& artifact,
                       unsigned number) const {
    const auto bytes = artifact ? client.bytes(artifact->handle) : artifact.error();
    if (!bytes) return concat("kernel ", number, ": ", to_string(bytes.error()), '\n');
    const bool is_right = bytes->find(concat('<', number, ' ', mark_, '>')) != std::string::npos;
    return is_right ? "" : concat("kernel ", number, ": wrong bytes\n");
  }

  /// Compiles the kernels from `first` up to `end`, and says what is wrong with any.
  std::string faults(const Client& client, unsigned first, unsigned end) const {
    std::string found;
    for (unsigned number = first; number < end; ++number) {
      found += fault_in(client, client.compile(request(number)), number);
    }
    return found;
  }

  /// The same through a client that remembers nothing.
  std::string faults(const ClientSettings& settings, unsigned first, unsigned end) const {
    return faults(Client{settings}, first, end);
  }

 private:
  TempDir directory_;
  std::string mark_;
};

}  // namespace kiln::test
