#include "client/cli/output.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "client/cli/command.hpp"
#include "client/cli/embed.hpp"
#include "client/cli/print.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::cli {
namespace {

/// Whether `path` is "-" or the file that stdout goes to. A terminal or /dev/null does not count:
/// there, printing the handle after the code damages nothing.
bool is_stdout(const std::string& path) {
  struct stat file{};
  struct stat out{};
  return path == "-" ||
         (::stat(path.c_str(), &file) == 0 && ::fstat(STDOUT_FILENO, &out) == 0 &&
          file.st_dev == out.st_dev && file.st_ino == out.st_ino && !S_ISCHR(out.st_mode));
}

/// Whether the code is meant to be loaded. Code for a later link may well have no kernel.
bool is_final(const Artifact& artifact) {
  const auto is_for_later_link = [](std::string_view option) {
    return option == "--relocatable-device-code=true" || option == "--dlink-time-opt" ||
           option == "-r";
  };
  return contains(std::array{Kind::cubin, Kind::ptx, Kind::fatbin}, artifact.kind) &&
         std::ranges::none_of(artifact.options, is_for_later_link);
}

}  // namespace

void OutputArguments::add_options(Command& command) {
  command.add_value("-o,--output", "FILE", path, "Also write the code here; - is stdout");
  command.add_choice("--emit", {"cubin", "ptx", "ltoir", "fatbin"}, emit,
                     "What to make (default: a cubin, or what the options imply)");
  command.add_value("--toolkit", "VERSION", toolkit,
                    "Such as 13.2 (default: the newest that fits)");
  command.add_list("--keep-kernel", "NAME", keep_kernels,
                   "Drop all kernels but those named; repeatable");
  command.add_list("--keep-global", "NAME", keep_globals,
                   "As --prune-globals, but keep this one; repeatable");
  command.add_flag("--prune-globals", prune_globals, "Drop the globals that no device code uses");
  command.add_value("--embed", "VARIABLE", embed,
                    "Write C++ that defines this kiln::Embedded, for kiln::load");
  command.add_json_flag(json);
  command.add_flag("-q,--quiet", quiet, "Do not print the handle");
}

Result<void> OutputArguments::check() const {
  if (json && is_stdout(path)) return usage_error("--json and -o - cannot share stdout");
  if (embed.empty()) return {};
  if (path.empty()) return usage_error("--embed needs -o");
  if (is_qualified_name(embed)) return {};
  return usage_error(
      fmt::format("--embed takes a C++ name such as kernels::saxpy, not {}", quote(embed)));
}

std::optional<Kind> OutputArguments::kind() const {
  if (emit.empty()) return std::nullopt;
  return parse_kind(emit).value();
}

bool OutputArguments::prunes() const {
  return !keep_kernels.empty() || !keep_globals.empty() || prune_globals;
}

LinkRequest OutputArguments::link_request() const {
  LinkRequest request{.emit = kind(), .toolkit = toolkit};
  if (!keep_kernels.empty()) request.keep_kernels = keep_kernels;
  if (!keep_globals.empty() || prune_globals) request.keep_globals = keep_globals;
  return request;
}

Result<std::string> OutputArguments::content(const Client& client, const Artifact& artifact) const {
  auto bytes = client.bytes(artifact.handle);
  return bytes && !embed.empty() ? embedding_source(embed, *bytes, artifact.names)
                                 : std::move(bytes);
}

Result<void> OutputArguments::save(const Client& client, const Artifact& artifact) const {
  return path.empty() ? Result<void>{} : write_output(path, KILN_TRY(content(client, artifact)));
}

void OutputArguments::print(const Client& client, const Artifact& artifact) const {
  if (is_stdout(path) || (quiet && !json)) {
    print_log(artifact.log);
  } else {
    print_artifact(artifact, client.precompiled_header(artifact.handle), json);
  }
  if (emit.empty() && embed.empty()) warn_of_wrong_suffix(path, artifact.kind);
  if (artifact.kernels.empty() && is_final(artifact)) {
    print_note(
        fmt::format("warning: {} has no kernel; a template needs --name, as in "
                    "--name 'scale<float>', and code for a later link -rdc=true",
                    path.empty() ? "the result" : quote(embed.empty() ? path : embed)));
  }
}

Result<void> write_output(const std::string& path, std::string_view bytes) {
  if (!is_stdout(path)) return write_file(path, bytes);
  print_bytes(bytes);
  return flush_output();
}

void warn_of_wrong_suffix(const std::string& path, Kind kind) {
  const std::string suffix = std::filesystem::path{path}.extension();
  const auto named = parse_kind(suffix.substr(suffix.empty() ? 0 : 1));
  constexpr std::array choices{Kind::cubin, Kind::ptx, Kind::ltoir, Kind::fatbin};
  if (!named || *named == kind || !contains(choices, *named)) return;
  print_note(
      fmt::format("warning: {0} holds {1}, not {2}; compile or link with --emit {2} for that",
                  quote(path), name_of(kind), name_of(*named)));
}

}  // namespace kiln::cli
