#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "client/cli/commands/commands.hpp"
#include "client/cli/compile_arguments.hpp"
#include "client/cli/print.hpp"
#include "client/cli/word_file.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  CompileArguments common;  ///< With a list, what all its lines share.
  std::string list;
  std::string options_file;
  std::string jobs = "32";
};

struct ListLine {
  std::string place;  ///< Such as "kernels.txt:3".
  CompileArguments arguments;
  Result<Artifact> result{};
};

/// False if the words ask for help.
Result<bool> add_words(const Words& words, CompileArguments& arguments) {
  Command command{"kiln compile", ""};
  command.run = [] { return 0; };  // `parse` refuses a command that cannot run.
  arguments.add_options(command);
  return KILN_TRY(parse(command, words)) != nullptr;
}

Result<CompileArguments> parse_line(const Words& words, CompileArguments arguments) {
  const bool json = arguments.output.json;
  if (!KILN_TRY(add_words(words, arguments)) || arguments.sources.empty())
    return usage_error("no source is given");
  if (contains(arguments.sources, "-") || arguments.output.path == "-" ||
      arguments.output.json != json) {
    return usage_error("a line cannot use stdin, stdout or --json");
  }
  return arguments;
}

Result<CompileArguments> with_options_file(const std::string& path, CompileArguments arguments) {
  Words words;
  for (WordLine& line : KILN_TRY(read_lines(path))) {
    std::ranges::move(line.words, std::back_inserter(words));
  }
  const auto added = add_words(words, arguments);
  if (!added) return with_place(printable(path), added.error());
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
    if (!output.empty() && !is_new) {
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

void build(std::vector<ListLine>& list, unsigned lines_at_once) {
  const Client client;
  Progress progress{list.size()};
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < list.size(); i = next++) {
      list[i].result = list[i].arguments.run(client);
      progress.count(list[i].result);
    }
  };
  std::vector<std::jthread> threads(std::min<std::size_t>(lines_at_once, list.size()));
  for (auto& thread : threads) thread = std::jthread{work};
}

/// `kiln compile --list`: builds each line of the file at `path`, with the line's words added to
/// `common`. A line that fails stops no other. Prints a result for each line, in the file's order,
/// and gives the highest exit status.
Result<int> compile_list(const std::string& path, const CompileArguments& common,
                         unsigned lines_at_once) {
  if (!common.output.path.empty() || !common.depfile.empty()) {
    return usage_error("with --list, -o and --depfile belong on the lines of the list");
  }
  auto list = KILN_TRY(read_list(path, common));
  build(list, lines_at_once);

  const bool json = common.output.json;
  int status = 0;
  for (const ListLine& line : list) {
    if (line.result) {
      line.arguments.output.print(*line.result);
      continue;
    }
    status = std::max(status, print_error(with_place(line.place, line.result.error()), json));
    if (!json && !line.arguments.output.quiet) print_line("failed");
  }
  return status;
}

Result<int> compile(const Arguments& arguments) {
  const auto jobs = parse_number<unsigned>(arguments.jobs);
  if (!jobs || *jobs == 0 || *jobs > 1024) {
    return usage_error(
        fmt::format("--jobs takes a number from 1 to 1024, not {}", quote(arguments.jobs)));
  }
  CompileArguments common = arguments.common;
  if (!arguments.options_file.empty()) {
    common = KILN_TRY(with_options_file(arguments.options_file, common));
  }
  if (!arguments.list.empty()) return compile_list(arguments.list, common, *jobs);

  const auto artifact = KILN_TRY(common.run(Client{}));
  common.output.print(artifact);
  return 0;
}

}  // namespace

void add_compile(Command& kiln) {
  Command& command = kiln.add_command(
      "compile", "Compile CUDA C++, and print the result's handle",
      R"(Every other option is NVRTC's: -arch=sm_90 -I dir -DX=1 -std=c++20 -Xptxas -v ...
Without -arch, the target is KILN_ARCH or this machine's GPU.
For a fatbin, -arch=all and -arch=all-major name the toolkit's targets, as with nvcc.

Examples:
  kiln compile scale.cu -arch=sm_90 --name 'scale<float>' -o scale.cubin
  kiln compile main.cu lib.cu -arch=sm_90 -dlto -o linked.cubin
  kiln compile scale.cu --emit fatbin -arch=sm_80 -arch=sm_90 -arch=compute_90
  kiln compile --list kernels.txt -arch=sm_90 -Iinclude)");
  auto& arguments = command.set_handler(compile);
  arguments.common.add_options(command);
  command.add_value("--options-file", "FILE", arguments.options_file,
                    "Read further options from it, quoted as for a shell");
  command.add_value("--list", "FILE", arguments.list,
                    "Build many: each line has one compile's sources and own options");
  command.add_value("--jobs", "N", arguments.jobs,
                    "How many lines of the list are under way at once (32)");
}

}  // namespace kiln::cli
