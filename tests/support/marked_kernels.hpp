#pragma once

#include <string>

#include "core/base/text.hpp"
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
    directory_.write("include/mark.h", fmt::format("#define MARK \"{}\"\n", mark_));
  }

  const TempDir& directory() const { return directory_; }

  CompileRequest request(unsigned number, Kind emit = Kind::cubin) const {
    return {.source = fmt::format(
                "#include <mark.h>\n"
                "__device__ char label{}[] = \"<{} \" MARK \">\";\n"
                "extern \"C\" __global__ void k{}(char* out) {{ *out = label{}[threadIdx.x]; }}\n",
                number, number, number, number),
            .path = directory_ / "marked.cu",
            .options = {"-arch=sm_90", fmt::format("-I{}", (directory_ / "include").string())},
            .emit = emit};
  }

  /// Empty if the handle's bytes hold that kernel with the present mark. Otherwise, what is wrong.
  std::string fault_in(const Client& client, const Result<Artifact>& artifact,
                       unsigned number) const {
    const auto bytes = artifact ? client.bytes(artifact->handle) : artifact.error();
    if (!bytes) return fmt::format("kernel {}: {}\n", number, to_string(bytes.error()));
    const bool is_right = bytes->find(fmt::format("<{} {}>", number, mark_)) != std::string::npos;
    return is_right ? "" : fmt::format("kernel {}: wrong bytes\n", number);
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
