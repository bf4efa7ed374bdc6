#include "client/cli/output.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/embed.hpp"
#include "client/cli/print.hpp"
#include "client/cli/surprises.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

/// Under any of its names. A terminal or /dev/null can take the bytes and the handle both.
bool is_stdout(const std::string& path) {
  struct stat file{};
  struct stat out{};
  return path == "-" ||
         (::stat(path.c_str(), &file) == 0 && ::fstat(STDOUT_FILENO, &out) == 0 &&
          file.st_dev == out.st_dev && file.st_ino == out.st_ino && !S_ISCHR(out.st_mode));
}

}  // namespace

std::vector<Option> Output::options() {
  return {
      {"-o,--output", "FILE", "Also write the code here; - is stdout", &path},
      {"--emit",
       "",
       "What to make (default: a cubin, or what the options imply)",
       &emit,
       {"cubin", "ptx", "ltoir", "fatbin"}},
      {"--toolkit", "VERSION", "Such as 13.2 (default: the newest that fits)", &toolkit},
      {"--keep-kernel", "NAME", "Drop all kernels but those named; repeatable", &keep_kernels},
      {"--keep-global", "NAME", "As --prune-globals, but keep this one; repeatable", &keep_globals},
      {"--prune-globals", "", "Drop the globals that no device code uses", &prune_globals},
      {"--embed", "VARIABLE", "Write C++ that defines this kiln::Embedded, for kiln::load", &embed},
      json_option(json),
      {"-q,--quiet", "", "Do not print the handle", &quiet},
  };
}

Result<void> Output::check() const {
  if (json && is_stdout(path)) return usage_error("--json and -o - cannot share stdout");
  if (embed.empty()) return {};
  if (path.empty()) return usage_error("--embed needs -o");
  if (is_qualified_name(embed)) return {};
  return usage_error(
      fmt::format("--embed takes a C++ name such as kernels::saxpy, not {}", quote(embed)));
}

std::optional<Kind> Output::kind() const {
  if (emit.empty()) return std::nullopt;
  return parse_kind(emit).value();
}

bool Output::prunes() const {
  return !keep_kernels.empty() || !keep_globals.empty() || prune_globals;
}

LinkRequest Output::link_request() const {
  LinkRequest request{.emit = kind(), .toolkit = toolkit};
  if (!keep_kernels.empty()) request.keep_kernels = keep_kernels;
  if (!keep_globals.empty() || prune_globals) request.keep_globals = keep_globals;
  return request;
}

Result<void> Output::save(const Client& client, const Artifact& artifact) const {
  if (path.empty()) return {};
  const auto bytes = client.bytes(artifact.handle);
  if (!bytes) return bytes.error();
  if (embed.empty()) return write_output(path, *bytes);
  return write_output(path, embedding_source(embed, *bytes, artifact.names));
}

void Output::print(const Artifact& artifact) const {
  if (is_stdout(path) || (quiet && !json)) {
    print_log(artifact.log);
  } else {
    report(artifact, json);
  }
  for (const std::string& warning : surprises_in(artifact, *this)) {
    print_note("warning: " + warning);
  }
}

Result<void> write_output(const std::string& path, std::string_view bytes) {
  if (!is_stdout(path)) return write_file(path, bytes);
  print_bytes(bytes);
  return flush_output();
}

}  // namespace kiln::cli
