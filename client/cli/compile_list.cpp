#include "client/cli/compile_list.hpp"

#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <sstream>
#include <thread>

#include "client/cli/parser.hpp"
#include "client/cli/print.hpp"
#include "client/cli/progress.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/source/source_text.hpp"

namespace kiln::cli {
namespace {

struct Entry {
  std::string place;  ///< Such as "kernels.txt:3".
  CompileJob job;
  Result<Artifact> result{};
};

Error at(std::string_view place, Error error) {
  error.message = fmt::format("{}: {}", place, error.message);
  return error;
}

/// As a shell would, with quotes, backslashes and comments, but with nothing expanded.
Result<Words> split_words(std::string_view line) {
  Words words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (!open_quote && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!in_word && c == '#') break;
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && open_quote != '\'') {
      if (++i == line.size()) return usage_error("a compile cannot go on in the next line");
      if (open_quote && line[i] != '"' && line[i] != '\\') words.back() += c;
      words.back() += line[i];
    } else if (open_quote ? c == open_quote : (c == '"' || c == '\'')) {
      open_quote = open_quote ? '\0' : c;
    } else {
      words.back() += c;
    }
  }
  if (open_quote) return usage_error("a quote is not closed");
  return words;
}

Result<CompileJob> parse_line(const Words& words, CompileJob job) {
  const bool json = job.output.json;
  Command command{.name = "kiln compile", .run = [] { return 0; }};
  job.declare(command);
  const auto parsed = parse(command, words);
  if (!parsed) return parsed.error();
  if (!*parsed || job.sources.empty()) return usage_error("no source is given");
  if (contains(job.sources, "-") || job.output.path == "-" || job.output.json != json) {
    return usage_error("a line cannot use stdin, stdout or --json");
  }
  return job;
}

Result<std::vector<Entry>> read_list(const std::string& path, const CompileJob& common) {
  const auto bytes = path == "-" ? read_all(STDIN_FILENO, "stdin", limits::source_bytes)
                                 : read_file(path, limits::source_bytes);
  if (!bytes) return bytes.error();

  std::vector<Entry> entries;
  std::map<std::filesystem::path, std::size_t> line_of_output;
  std::istringstream lines{decode_text(*bytes)};
  std::string line;
  for (std::size_t number = 1; std::getline(lines, line); ++number) {
    const std::string place = fmt::format("{}:{}", path == "-" ? "stdin" : printable(path), number);
    if (contains(line, '\0')) return at(place, usage_error("the line holds a NUL"));
    const auto words = split_words(line);
    if (!words) return at(place, words.error());
    if (words->empty()) continue;
    auto job = parse_line(*words, common);
    if (!job) return at(place, job.error());

    const auto output = std::filesystem::path{job->output.path}.lexically_normal();
    const auto [first, is_new] = line_of_output.emplace(output, number);
    if (!output.empty() && !is_new) {
      return at(place, usage_error(fmt::format("line {} has the same output", first->second)));
    }
    entries.push_back({place, std::move(*job)});
  }
  return entries;
}

void build(std::vector<Entry>& entries, unsigned width) {
  const Client client;
  Progress progress{entries.size()};
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < entries.size(); i = next++) {
      entries[i].result = entries[i].job.run(client);
      progress.count(entries[i].result);
    }
  };
  std::vector<std::jthread> threads(std::min<std::size_t>(width, entries.size()));
  for (auto& thread : threads) thread = std::jthread{work};
}

}  // namespace

Result<int> compile_list(const std::string& path, const CompileJob& common, unsigned width) {
  if (!common.output.path.empty() || !common.depfile.empty()) {
    return usage_error("with --list, -o and --depfile belong on the lines of the list");
  }
  auto entries = read_list(path, common);
  if (!entries) return entries.error();
  build(*entries, width);

  const bool json = common.output.json;
  int status = 0;
  for (const Entry& entry : *entries) {
    if (entry.result) {
      entry.job.output.print(*entry.result);
      continue;
    }
    status = std::max(status, report(at(entry.place, entry.result.error()), json));
    if (!json && !entry.job.output.quiet) print_line("failed");
  }
  return status;
}

}  // namespace kiln::cli
