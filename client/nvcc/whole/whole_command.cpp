#include "client/nvcc/whole/whole_command.hpp"

#include <boost/algorithm/string/split.hpp>

#include "client/dropin/launch/environment.hpp"
#include "client/nvcc/unsupported.hpp"
#include "client/nvcc/whole/read_set.hpp"
#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "core/compression/compression.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

using Use = CommandLine::Word::Use;
using Convert = std::string (Roots::*)(std::string_view, Roots::Blanks) const;

/// Raise it when a read set of an earlier release may lack something.
constexpr const char* recording_schema = "1";

Result<void> check_fit(const CommandLine& command) {
  if (is_switched_off("KILN_WHOLE_COMMANDS")) return unsupported("KILN_WHOLE_COMMANDS is off");
  if (!command.was_read_in_full) return unsupported("a response file is no plain file");
  if (command.code_suffix.empty() || command.sources.size() != 1 ||
      command.sources.front().ends_with(".ptx")) {
    return unsupported("it does not compile one source to one object, cubin, PTX or their like");
  }
  if (!command.side_effect_option.empty()) {
    return unsupported(fmt::format("with {}, no two runs are alike", command.side_effect_option));
  }
  for (const std::string& path : {command.code_path(), command.depfile_path()}) {
    const Stamp stamp = Stamp::of(path);
    if (stamp == Stamp::of(command.sources.front())) {
      return unsupported("its source is also an output, or is missing");
    }
    if (path == "-" || is_special_path(path) || stamp.type == Stamp::Type::other) {
      return unsupported(fmt::format("it writes to {}, which is no plain file", quote(path)));
    }
  }
  for (const auto& word : command.words) {
    if (word.paths.find_first_of(R"($`'"\)") == std::string::npos) continue;
    return unsupported(fmt::format("nvcc's shell may take {} for another path", quote(word.paths)));
  }
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) return unsupported("a standard stream is closed");
  }
  return {};
}

std::vector<std::string> paths_in(const CommandLine::Word& word) {
  std::vector<std::string> paths;
  boost::split(paths, word.paths, [](char c) { return c == ','; });
  return paths;
}

std::vector<std::string> paths_in(const CommandLine& command) {
  std::vector<std::string> paths = command.sources;
  for (const auto& word : command.words) {
    std::ranges::move(paths_in(word), std::back_inserter(paths));
  }
  return paths;
}

/// Fails unless the file is as this run left it.
Result<std::string> read_output(const std::string& path, const Observations& seen) {
  const auto written = seen.outputs.find(path);
  if (written == seen.outputs.end()) {
    return unsupported(fmt::format("it does not write {} as a file of its own", quote(path)));
  }
  auto reading = read_with_stamp(path, limits::blob_bytes);
  if (!reading && reading.error().code == ErrorCode::too_large) return reading.error();
  if (!reading || reading->stamp != written->second || Stamp::of(path) != written->second) {
    return unsupported(fmt::format("another command also wrote {}", quote(path)));
  }
  return std::move(reading->bytes);
}

/// nvcc escapes the blanks of a depfile's prerequisites, but not of its first target.
std::string convert_depfile(std::string_view text, const Roots& roots, Convert convert) {
  const std::string_view target = text.substr(0, text.find(" : "));
  return (roots.*convert)(target, Roots::Blanks::plain) +
         (roots.*convert)(text.substr(target.size()), Roots::Blanks::escaped);
}

/// Without what the steps said about the service.
std::string without_own_notes(std::string_view log) {
  std::string kept;
  while (!log.empty()) {
    const std::string_view line = log.substr(0, std::min(log.find('\n'), log.size() - 1) + 1);
    if (!line.starts_with("kiln: ")) kept += line;
    log.remove_prefix(line.size());
  }
  return kept;
}

}  // namespace

Result<WholeCommand> WholeCommand::make(const Program& nvcc, const CommandLine& command,
                                        const Renames& renames, const DigestMemo& digests) {
  KILN_TRY(check_fit(command));
  const auto digest_at = [&](const std::string& path) -> Result<BlobDigest> {
    const Stamp stamp = Stamp::of(path);
    if (stamp.type == Stamp::Type::file) return digests.digest_of_file(path, stamp);
    return unsupported(quote(path) + " is no plain file");
  };
  WholeCommand whole{nvcc, command, renames, digests};
  whole.inputs_.source_digest = KILN_TRY(digest_at(command.sources.front()));
  whole.inputs_.nvcc_digest = KILN_TRY(digest_at(nvcc.file));
  return whole;
}

WholeCommand::WholeCommand(const Program& nvcc, const CommandLine& command, const Renames& renames,
                           const DigestMemo& digests)
    : command_{command},
      digests_{digests},
      nvcc_name_{nvcc.argument0},
      roots_{renames, paths_in(command)} {
  inputs_.settings = roots_.layout();
  inputs_.settings.insert({{"schema of recording", recording_schema},
                           {"path of nvcc", roots_.portable_argument(nvcc.argument0)},
                           {"LD_PRELOAD", dropin::foreign_preloads()}});
  if (has_prefix_map()) inputs_.settings["prefix map"] = "set";
  if (command.is_relocatable) inputs_.settings["object"] = object_name(command, renames);
  for (const auto& word : command.words) inputs_.arguments.push_back(portable_word(word));
  inputs_.source = roots_.portable_argument(command.sources.front());
  // nvcc may see more in their quotes and escapes than Kiln does.
  for (std::size_t count = 0; const auto& [path, text] : command.response_files) {
    inputs_.settings[fmt::format("text of response file {}", ++count)] =
        to_hex(digest_of(roots_.without_directories(text)));
  }
}

std::string WholeCommand::portable_word(const CommandLine::Word& word) const {
  // An output's name is only written into a depfile, as its target.
  const bool is_target = !command_.depfile_path().empty() && !command_.names_depfile_target;
  if (word.use == Use::depfile || (word.use == Use::output && !is_target)) {
    return word.start + "FILE";
  }
  std::vector<std::string> paths = paths_in(word);
  for (std::string& path : paths) path = roots_.portable_argument(path);
  return word.start + join(paths, ",");
}

Result<void> WholeCommand::restore(const protocol::CommandOutput& output) const {
  if (const std::string path = command_.depfile_path(); !path.empty()) {
    KILN_TRY(write_file(path, convert_depfile(output.depfile, roots_, &Roots::with_real_paths)));
  }
  const std::string path = command_.code_path();
  // As the assembler does, which leaves the other names of a linked file alone.
  if (!command_.makes_only_device_code && Stamp::of(path).size > 0) ::unlink(path.c_str());
  KILN_TRY(write_file(path, output.code));
  write_all(STDOUT_FILENO, roots_.with_real_paths(output.standard_output));
  write_all(STDERR_FILENO, roots_.with_real_paths(output.standard_error));
  return {};
}

Result<Observations> WholeCommand::observations_in(const TraceFile& trace) const {
  const auto calls = KILN_TRY(trace.calls());
  Observations seen = KILN_TRY(observe(calls, nvcc_name_));
  const std::array expected{Stamp::of(command_.code_path()), Stamp::of(command_.depfile_path())};
  for (const std::string& path : seen.written) {
    const Stamp left = Stamp::of(path);
    if (left.type != Stamp::Type::nothing && !contains(expected, left)) {
      return unsupported(fmt::format("it also writes {}", quote(path)));
    }
  }
  const Stamp source = Stamp::of(command_.sources.front());
  const auto is_source = [&](const auto& path) {
    return path.second.was_opened && path.second.stamp.inode == source.inode;
  };
  if (std::ranges::none_of(seen.paths, is_source)) {
    return unsupported("Kiln did not see the host compiler read the source");
  }
  // These are in the key, with the caller's directories taken out.
  for (const auto& [path, text] : command_.response_files) {
    if (const auto now = read_file(path); !now || *now != text) return changed_meanwhile(path);
    if (seen.paths.contains(path)) seen.paths[path] = {seen.paths[path].stamp};
  }
  return seen;
}

Result<ReadSet> WholeCommand::reads_of(const Observations& seen,
                                       std::set<std::string> facts) const {
  const auto names_root = [&](const std::string& word) { return roots_.is_named_by_input(word); };
  if (std::ranges::any_of(inputs_.arguments, names_root)) facts.insert(name_of(Fact::place));
  FactFinder finder = fact_finder();
  return make_read_set(seen, std::move(facts), roots_, finder);
}

Result<void> WholeCommand::check_recordable(const TraceFile& trace) const {
  const Observations seen = KILN_TRY(observations_in(trace));
  KILN_TRY(reads_of(seen, {}));
  return {};
}

Result<protocol::CommandResult> WholeCommand::result_of(const TraceFile& trace,
                                                        protocol::CommandOutput output,
                                                        std::set<std::string> facts) const {
  const Observations seen = KILN_TRY(observations_in(trace));
  output.code = KILN_TRY(read_output(command_.code_path(), seen));
  if (const std::string path = command_.depfile_path(); !path.empty()) {
    const std::string text = KILN_TRY(read_output(path, seen));
    output.depfile = convert_depfile(text, roots_, &Roots::with_portable_paths);
  }
  output.standard_output = roots_.with_portable_paths(output.standard_output);
  output.standard_error = roots_.with_portable_paths(without_own_notes(output.standard_error));
  for (const std::string* part :
       {&output.code, &output.depfile, &output.standard_output, &output.standard_error}) {
    if (roots_.is_named_by_output(*part)) facts.insert(name_of(Fact::place));
  }
  if (contains(output.standard_error, '\x1b')) facts.insert(name_of(Fact::terminal));
  if (!output.standard_error.empty()) {  // libc reads these by itself, for the language.
    for (const char* name : {"LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"}) {
      facts.insert(name_of(Fact::variable, name));
    }
  }

  const std::string encoded = encode(output);
  if (encoded.size() > limits::blob_bytes) {
    return unsupported(fmt::format("it writes more than {} MiB", limits::blob_bytes / limits::mib));
  }
  auto reads = KILN_TRY(reads_of(seen, std::move(facts)));
  return protocol::CommandResult{std::move(reads), compress(encoded)};
}

}  // namespace kiln::nvcc
