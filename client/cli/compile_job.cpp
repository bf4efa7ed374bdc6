#include "client/cli/compile_job.hpp"

#include <unistd.h>

#include <filesystem>

#include "client/cli/all_architectures.hpp"
#include "client/cli/depfile.hpp"
#include "client/cli/names.hpp"
#include "client/cli/print.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/options/compile_options.hpp"

namespace kiln::cli {
namespace {

Result<Artifact> make(const Client& client, const CompileJob& job) {
  auto units = job.requests();
  if (!units) return units.error();
  if (!job.links()) return compile_without_unknown(client, units->front(), job.optional_names);

  if (!job.optional_names.empty() || (units->size() > 1 && !job.names.empty())) {
    if (auto shared = share_out_names(client, *units, job.names); !shared) return shared.error();
  }
  LinkRequest link = job.output.link_request();
  link.options = job.link_options;
  return client.build(*units, link);
}

Result<void> write_depfile(const CompileJob& job, const Artifact& artifact) {
  Words files = job.sources;
  std::erase(files, "-");
  // Without an output, the target is named after the source, as a compiler's would be.
  std::string target = job.output.path;
  if (target.empty() || target == "-") {
    const std::filesystem::path source = files.empty() ? "stdin" : files.front();
    target = source.filename().replace_extension(name_of(artifact.kind));
  }
  files.insert(files.end(), artifact.dependencies.begin(), artifact.dependencies.end());
  const auto style = job.depfile_style == "gcc" ? DepfileStyle::gcc : DepfileStyle::make;
  return write_file(job.depfile, make_rule(target, files, style) +
                                     rules_for_headers(artifact.dependencies, style));
}

/// A slip of the finger must not replace a source with its binary.
Result<void> check_sources_are_spared(const CompileJob& job) {
  for (const std::string& written : {job.output.path, job.depfile}) {
    for (const std::string& source : job.sources) {
      std::error_code absent;
      if (written.empty() || !std::filesystem::equivalent(source, written, absent)) continue;
      return usage_error(fmt::format("the output {} is also a source", quote(written)));
    }
  }
  return {};
}

}  // namespace

void CompileJob::declare(Command& command) {
  command.foreign = {&nvrtc_options, compile_option_takes_next};
  command.options = output.options();
  command.options.insert(
      command.options.end(),
      {
          {"SOURCE", "FILE", "CUDA C++; - is stdin. Several are compiled and linked", &sources},
          {"--name", "EXPR",
           "Instantiate this, as in 'scale<float>', and give its symbol; repeatable", &names},
          {"--optional-name", "EXPR", "As --name, but left out if the source lacks it",
           &optional_names},
          {"--depfile", "FILE", "Write the files that were read as a Make rule", &depfile},
          {"--depfile-style",
           "",
           "Quote its names for Make (default), or as GCC does, for CMake and Ninja",
           &depfile_style,
           {"make", "gcc"}},
          {"--prefix-map", "OLD=NEW", "Rename a directory in -G and -lineinfo output; repeatable",
           &prefix_map},
          {"--no-stand-ins", "", "Do not supply <cstdint>, <type_traits> and the like",
           &no_stand_ins},
          {"--link-option", "OPTION", "Give nvJitLink this option; repeatable", &link_options},
      });
}

bool CompileJob::links() const {
  return sources.size() > 1 || output.prunes() || !link_options.empty();
}

Result<std::vector<CompileRequest>> CompileJob::requests() const {
  if (sources.empty()) return usage_error("no source is given; - reads it from stdin");
  if (std::ranges::count(sources, "-") > 1) return usage_error("stdin can only be read once");

  auto options = with_all_architectures(nvrtc_options, output.toolkit);
  if (!options) return options.error();
  CompileRequest common{.names = names,
                        .options = *std::move(options),
                        .emit = links() ? std::nullopt : output.kind(),
                        .toolkit = output.toolkit,
                        .prefix_map = prefix_map,
                        .stand_ins = !no_stand_ins,
                        .dependencies = !depfile.empty()};
  common.names.insert(common.names.end(), optional_names.begin(), optional_names.end());

  std::vector<CompileRequest> units;
  for (const std::string& source : sources) {
    auto text = source == "-" ? read_all(STDIN_FILENO, "stdin", limits::source_bytes)
                              : read_file(source, limits::source_bytes);
    if (!text) return text.error();
    // Valid C++, but more often what a failed generator has left.
    if (text->empty()) print_note(fmt::format("warning: {} is empty", quote(source)));
    CompileRequest& unit = units.emplace_back(common);
    unit.source = std::move(*text);
    unit.path = source == "-" ? "stdin.cu" : source;
  }
  return units;
}

Result<Artifact> CompileJob::run(const Client& client) const {
  if (auto sound = output.check(); !sound) return sound.error();
  if (auto spared = check_sources_are_spared(*this); !spared) return spared.error();
  auto artifact = make(client, *this);
  if (!artifact) return artifact;
  // The output comes last, so that any failure leaves it as it was.
  if (!depfile.empty()) {
    if (auto written = write_depfile(*this, *artifact); !written) return written.error();
  }
  if (auto saved = output.save(client, *artifact); !saved) return saved.error();
  return artifact;
}

}  // namespace kiln::cli
