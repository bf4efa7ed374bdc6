#include "client/cli/compile_arguments.hpp"

#include <unistd.h>

#include <filesystem>

#include "client/cli/advice.hpp"
#include "client/cli/all_architectures.hpp"
#include "client/cli/command.hpp"
#include "client/cli/depfile.hpp"
#include "client/cli/name_expressions.hpp"
#include "client/cli/print.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/options/compile_options.hpp"

namespace kiln::cli {

void CompileArguments::add_options(Command& command) {
  command.library_options = &nvrtc_options;
  command.library_option_takes_next = compile_option_takes_next;
  output.add_options(command);
  command.add_list("SOURCE", "FILE", sources,
                   "CUDA C++; - is stdin. Several are compiled and linked");
  command.add_list("--name", "EXPR", names,
                   "Instantiate this, as in 'scale<float>', and give its symbol; repeatable");
  command.add_list("--optional-name", "EXPR", optional_names,
                   "As --name, but left out if the source lacks it");
  command.add_value("--depfile", "FILE", depfile, "Write the files that were read as a Make rule");
  command.add_choice("--depfile-style", {"make", "gcc"}, depfile_style,
                     "Quote its names for Make (default), or as GCC does, for CMake and Ninja");
  command.add_list("--prefix-map", "OLD=NEW", prefix_map,
                   "Rename a directory in -G and -lineinfo output; repeatable");
  command.add_flag("--no-stand-ins", no_stand_ins,
                   "Do not supply <cstdint>, <type_traits> and the like");
  command.add_list("--link-option", "OPTION", link_options,
                   "Give nvJitLink this option; repeatable");
}

bool CompileArguments::links() const {
  return sources.size() > 1 || output.prunes() || !link_options.empty();
}

Result<std::vector<CompileRequest>> CompileArguments::requests() const {
  if (sources.empty()) return usage_error("no source is given; name a file, or - for stdin");
  if (std::ranges::count(sources, "-") > 1) return usage_error("stdin can only be read once");

  auto options = KILN_TRY(with_all_architectures(nvrtc_options, output.toolkit));
  CompileRequest common{.names = names,
                        .options = std::move(options),
                        .emit = links() ? std::nullopt : output.kind(),
                        .toolkit = output.toolkit,
                        .prefix_map = prefix_map,
                        .stand_ins = !no_stand_ins,
                        .dependencies = !depfile.empty()};
  common.names.insert(common.names.end(), optional_names.begin(), optional_names.end());

  std::vector<CompileRequest> units;
  for (const std::string& source : sources) {
    auto text = KILN_TRY(read_source(source));
    // An empty file is valid C++, but usually means that the program which wrote it failed.
    if (text.empty()) print_note(fmt::format("warning: {} is empty", quote(source)));
    CompileRequest& unit = units.emplace_back(common);
    unit.source = std::move(text);
    unit.path = source == "-" ? "stdin.cu" : source;
  }
  return units;
}

Result<Artifact> CompileArguments::make(const Client& client) const {
  KILN_TRY(output.check());
  KILN_TRY(check_no_source_is_output());
  auto built = build(client);
  if (!built) return with_compile_advice(built.error(), nvrtc_options, output.toolkit);
  return built;
}

Result<Artifact> CompileArguments::run(const Client& client) const {
  Artifact artifact = KILN_TRY(make(client));
  // The output is written last, so that any failure leaves the old file as it was.
  if (!depfile.empty()) KILN_TRY(write_depfile(artifact));
  KILN_TRY(output.save(client, artifact));
  return artifact;
}

Result<Artifact> CompileArguments::build(const Client& client) const {
  auto units = KILN_TRY(requests());
  if (!links()) return compile_without_unknown_names(client, units.front(), optional_names);

  if (!optional_names.empty() || (units.size() > 1 && !names.empty())) {
    KILN_TRY(assign_names_to_units(client, units, names));
  }
  LinkRequest link = output.link_request();
  link.options = link_options;
  return client.build(units, link);
}

Result<void> CompileArguments::write_depfile(const Artifact& artifact) const {
  Words files = sources;
  std::erase(files, "-");
  // Without an output, the target is named after the source, as a compiler's would be.
  std::string target = output.path;
  if (target.empty() || target == "-") {
    const std::filesystem::path source = files.empty() ? "stdin" : files.front();
    target = source.filename().replace_extension(name_of(artifact.kind));
  }
  files.insert(files.end(), artifact.dependencies.begin(), artifact.dependencies.end());
  const auto style = depfile_style == "gcc" ? DepfileStyle::gcc : DepfileStyle::make;
  return write_file(
      depfile, make_rule(target, files, style) + rules_for_headers(artifact.dependencies, style));
}

/// A mistyped `-o` or `--depfile` must not overwrite a source.
Result<void> CompileArguments::check_no_source_is_output() const {
  for (const std::string& written : {output.path, depfile}) {
    for (const std::string& source : sources) {
      std::error_code absent;
      if (written.empty() || !std::filesystem::equivalent(source, written, absent)) continue;
      return usage_error(fmt::format("the output {} is also a source", quote(written)));
    }
  }
  return {};
}

Result<std::string> read_source(const std::string& path) {
  return path == "-" ? read_all(STDIN_FILENO, "stdin", limits::source_bytes)
                     : read_file(path, limits::source_bytes);
}

}  // namespace kiln::cli
