// KILN_PROPERTY_STEPS is how many programs must start from a precompiled header, and
// KILN_PROPERTY_SEED makes them others.

#include <fcntl.h>
#include <sys/stat.h>

#include <iostream>

#include "client/session/session.hpp"
#include "core/base/text.hpp"
#include "tests/compiler/random_programs.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"
#include "tests/support/property.hpp"

namespace kiln::test {
namespace {

/// One family's programs, through Kiln and through bare NVRTC.
class Comparison {
 public:
  Comparison(const Service& service, unsigned seed) : family_{seed}, session_{service.settings()} {
    options_ = family_.options;
    options_.insert(options_.end(), {"-arch=sm_90", "-I" + disk_.path().string()});
    // Line information would have the times of the toolkit's files.
    if (family_.records_paths) family_.on_disk.push_back({"cuda_fp16.h", ""});
    for (const auto& [name, text] : family_.on_disk) {
      const std::array<timespec, 2> epoch{};  // Which is the time that a job sees.
      ::utimensat(AT_FDCWD, disk_.write(name, text).c_str(), epoch.data(), 0);
      headers_ += fmt::format("---- {}\n{}\n", name, text);
    }
    for (const auto& [name, text] : family_.in_memory) {
      headers_ += fmt::format("---- in memory: {}\n{}\n", name, text);
    }
    // Only a drop-in's in-memory headers keep their names in line information.
    if (family_.records_paths || seed % 2 == 0) mode_ = {family_.in_memory};
    if (mode_) std::ranges::move(toolkit_includes(), std::back_inserter(options_));
  }

  /// Compares some programs, and gives the number whose includes came from a precompiled header.
  std::uint64_t run() {
    ProgramFamily::Program first = family_.next();
    compare(first);
    first.source += "\n// Again.\n";
    compare(first);

    for (int program = 0; program < 8 && (program < 2 || used_ > 0); ++program) {
      compare(family_.next());
    }
    return used_;
  }

 private:
  void compare(const ProgramFamily::Program& program) {
    // Under this name, bare NVRTC gives `__FILE__` as Kiln does.
    const std::string name = family_.records_paths ? "k.cu" : program.name;
    CompileRequest request{.source = program.source,
                           .path = "/kiln/source/" + name,
                           .names = program.name_expressions,
                           .options = options_};
    INFO(join(options_, " ") << '\n' << headers_ << "---- " << name << '\n' << program.source);
    const BareResult bare = compile_bare(request, family_.in_memory);

    std::map<std::string, std::string> tree;
    for (const auto& [header, text] : family_.in_memory) tree.emplace(header, text);
    if (!mode_ && !tree.empty()) request.headers = Headers{tree};
    const auto ours = session_.compile(request, mode_ ? &*mode_ : nullptr);

    // A drop-in's program brings the toolkit's headers itself, so they keep their paths.
    const std::string bare_log = mode_ ? bare.log : with_neutral_toolkit(bare.log);
    CHECK((ours ? ours->answer.log : ours.error().log) == bare_log);
    CHECK(ours.has_value() == bare.succeeded);
    if (!ours || !bare.succeeded) return;
    const PrecompiledHeaderUse& use = ours->answer.precompiled_header.value();
    used_ += use.used && (use.lines > 0 || use.reason.empty());
    const auto& [record, cubin] = ours->answer.products.front();
    CHECK(record.names == bare.names);
    CHECK(to_hex(digest_of(cubin)) == to_hex(digest_of(bare.bytes)));
  }

  ProgramFamily family_;
  Session session_;
  TempDir disk_;
  Words options_;
  std::string headers_;  // For the message of a failure.
  std::optional<DropInMode> mode_;
  std::uint64_t used_ = 0;
};

TEST_CASE("Random programs from a precompiled header are those of bare NVRTC, byte for byte",
          "[pch][differential][toolkits][from-12.8]") {
  const unsigned wanted = from_environment("KILN_PROPERTY_STEPS", 60);
  const unsigned first_seed = from_environment("KILN_PROPERTY_SEED", 1);
  const Service service{{"--pch-memory", "256M"}};

  std::uint64_t precompiled = 0;
  for (unsigned seed = first_seed; precompiled < wanted; ++seed) {
    CAPTURE(seed);
    // On 13.5 a seed gives about one use. Far fewer means that headers are hardly ever used.
    REQUIRE(seed - first_seed < 3 * wanted);
    precompiled += Comparison{service, seed}.run();
  }

  CHECK(service.stat("audit_differences") == 0);
  std::cout << service.stat("compiles") << " compiles, " << precompiled << " from "
            << service.stat("pch_made") << " precompiled headers, "
            << service.metric(R"(kiln_job_failures_total{kind="compile"})") << " with errors, "
            << service.stat("audits") << " audits\n";
}

}  // namespace
}  // namespace kiln::test
