#include "client/cli/compile_list.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "client/cli/command.hpp"
#include "client/cli/print.hpp"
#include "client/cli/word_file.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::cli {
namespace {

struct ListLine {
  std::string place;  ///< Such as "kernels.txt:3".
  CompileArguments arguments;
  Result<Artifact> result{};
  std::string embedded{};  ///< Its part of the one output, if there is one.
};

bool has_one_output(const CompileArguments& common) {
  return !common.output.path.empty();
}

Result<CompileArguments> parse_line(const Words& words, const CompileArguments& common) {
  CompileArguments arguments = common;
  Command command{"kiln compile", ""};
  command.run = [] { return 0; };  // `parse` refuses a command that cannot run.
  arguments.add_options(command);
  const auto parsed = KILN_TRY(parse(command, words));
  if (!parsed || arguments.sources.empty()) return usage_error("no source is given");
  const OutputArguments& output = arguments.output;
  if (contains(arguments.sources, "-") || output.path == "-" || output.json != common.output.json) {
    return usage_error("a line cannot use stdin, stdout or --json");
  }
  if (has_one_output(common) && (output.embed.empty() || output.path != common.output.path ||
                                 arguments.depfile != common.depfile)) {
    return usage_error("with one -o for the list, each line needs --embed, and no -o or --depfile");
  }
  return arguments;
}

Result<std::vector<ListLine>> read_list(const std::string& path, const CompileArguments& common) {
  std::vector<ListLine> list;
  std::map<std::filesystem::path, std::size_t> line_of_output;
  for (const auto& [number, place, words] : KILN_TRY(read_lines(path))) {
    auto arguments = parse_line(words, common);
    if (!arguments) return with_place(place, arguments.error());

    const auto output = std::filesystem::path{arguments->output.path}.lexically_normal();
    const auto [first, is_new] = line_of_output.emplace(output, number);
    if (!output.empty() && !is_new && !has_one_output(common)) {
      return with_place(place,
                        usage_error(fmt::format("line {} has the same output", first->second)));
    }
    list.push_back({place, std::move(*arguments)});
  }
  return list;
}

/// A progress bar on stderr, if that is a terminal. Thread-safe.
class Progress {
 public:
  explicit Progress(std::size_t total)
      : total_{total}, visible_{total > 0 && ::isatty(STDERR_FILENO)} {
    draw();
  }
  ~Progress() {
    if (visible_) write_all(STDERR_FILENO, "\n");
  }

  void count(const Result<Artifact>& result) {
    const std::scoped_lock lock{mutex_};
    ++done_;
    if (!result) ++failed_;
    if (result && result->cached) ++cached_;
    draw();
  }

 private:
  void draw() const {
    if (!visible_) return;
    constexpr std::size_t width = 30;
    const std::size_t filled = width * done_ / total_;
    // The line never gets shorter, so it overwrites the previous one without an escape sequence.
    std::string line = fmt::format("[{:.<{}}] {}/{}, {} cached", std::string(filled, '#'), width,
                                   done_, total_, cached_);
    if (failed_ > 0) line += fmt::format(", {} failed", failed_);
    // A carriage return cannot go back over a line that has wrapped.
    winsize window{};
    if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 &&
        line.size() >= window.ws_col) {
      line.erase(0, line.size() - window.ws_col + 1);
    }
    write_all(STDERR_FILENO, '\r' + line);
  }

  const std::size_t total_;
  const bool visible_;
  std::mutex mutex_;
  std::size_t done_ = 0;
  std::size_t cached_ = 0;
  std::size_t failed_ = 0;
};

Result<Artifact> make_and_embed(const Client& client, ListLine& line) {
  Artifact artifact = KILN_TRY(line.arguments.make(client));
  line.embedded = KILN_TRY(line.arguments.output.content(client, artifact));
  return artifact;
}

void build(const Client& client, std::vector<ListLine>& list, const CompileArguments& common,
           unsigned lines_at_once) {
  // One output is a step of some build, which shows its own progress.
  Progress progress{has_one_output(common) ? 0 : list.size()};
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < list.size(); i = next++) {
      ListLine& line = list[i];
      line.result =
          has_one_output(common) ? make_and_embed(client, line) : line.arguments.run(client);
      progress.count(line.result);
    }
  };
  std::vector<std::jthread> threads(std::min<std::size_t>(lines_at_once, list.size()));
  for (auto& thread : threads) thread = std::jthread{work};
}

Result<void> write_one_output(const std::vector<ListLine>& list, CompileArguments common) {
  std::set<std::string> headers;
  std::string text;
  for (const ListLine& line : list) {
    std::ranges::copy(line.arguments.sources, std::back_inserter(common.sources));
    headers.insert(line.result->dependencies.begin(), line.result->dependencies.end());
    text += line.embedded;
  }
  const Artifact all{.dependencies{headers.begin(), headers.end()}};
  if (!common.depfile.empty()) KILN_TRY(common.write_depfile(all));
  return write_output(common.output.path, text);
}

}  // namespace

Result<int> compile_list(const std::string& path, const CompileArguments& common,
                         unsigned lines_at_once) {
  if (!has_one_output(common) && !common.depfile.empty()) {
    return usage_error("with --list, --depfile belongs where -o is");
  }
  auto list = KILN_TRY(read_list(path, common));
  const Client client;
  build(client, list, common, lines_at_once);

  const bool json = common.output.json;
  int status = 0;
  for (const ListLine& line : list) {
    if (line.result) {
      line.arguments.output.print(client, *line.result);
      continue;
    }
    status = std::max(status, print_error(with_place(line.place, line.result.error()), json));
    if (!json && !line.arguments.output.quiet) print_line("failed");
  }
  if (status == 0 && has_one_output(common)) KILN_TRY(write_one_output(list, common));
  return status;
}

}  // namespace kiln::cli
