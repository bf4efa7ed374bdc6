#include "client/cli/print.hpp"

#include <boost/json/serialize.hpp>
#include <cstdio>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/json/objects.hpp"

namespace kiln::cli {

void print_bytes(std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

void print_line(std::string_view text) {
  print_bytes(fmt::format("{}\n", text));
}

void print_field(std::string_view label, const Words& values) {
  constexpr std::size_t column = 15;
  std::string margin{label};
  margin.resize(std::max(column, label.size() + 1), ' ');
  for (const std::string& value : values) {
    print_line(margin + printable(value));
    margin.assign(margin.size(), ' ');
  }
}

Result<void> flush_output() {
  if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return {};
  return Error{ErrorCode::bad_input, "cannot write to standard output: " + errno_text()};
}

void print_log(std::string_view log) {
  if (log.empty()) return;
  const std::string lines = fmt::format("{}{}", log, log.ends_with('\n') ? "" : "\n");
  std::fwrite(lines.data(), 1, lines.size(), stderr);
}

void print_note(std::string_view text) {
  print_log(fmt::format("kiln: {}", text));
}

void print_artifact(const Artifact& artifact, const std::optional<PrecompiledHeaderUse>& use,
                    bool json) {
  print_log(artifact.log);
  print_line(json ? boost::json::serialize(to_json(artifact, use)) : to_string(artifact.handle));
}

int print_error(const Error& error, bool json) {
  print_log(error.log);
  print_note(error.message);
  if (json) print_line(boost::json::serialize(to_json(error)));
  return static_cast<int>(fault_of(error.code));
}

}  // namespace kiln::cli
