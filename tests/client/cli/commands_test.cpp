#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "client/cli/commands/commands.hpp"
#include "client/cli/depfile.hpp"
#include "core/base/version.hpp"
#include "shell.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("Help and the version need no service, and misuse points to the help", "[cli]") {
  const Shell shell{no_service};
  CHECK(shell.output({"--version"}) == fmt::format("kiln {}", kiln_version()));

  const std::string overview = shell.output({"--help"});
  const auto kiln = cli::make_kiln_command();
  const auto commands = std::as_const(*kiln).get_subcommands(/*filter=*/{});
  REQUIRE_FALSE(commands.empty());
  for (const CLI::App* command : commands) {
    CHECK_THAT(overview, ContainsSubstring(command->get_name()));
    if (command->get_name() == "nvcc") continue;  // Its --help is nvcc's own.
    const std::string help = shell.output({command->get_name(), "--help"});
    for (const CLI::Option* option : command->get_options()) {
      CHECK_THAT(help, ContainsSubstring(option->get_name()));
    }
  }
  for (const Words& words : {Words{}, {"compiel"}, {"get"}, {"stats", "-x"}, {"link", "a", "-o"}}) {
    const Finished finished = shell.kiln(words);
    CHECK(finished.status == 2);
    CHECK(finished.out.empty());
    CHECK_THAT(finished.err, ContainsSubstring("--help"));
  }
}

TEST_CASE("Another program's command line arrives untouched", "[cli]") {
  bool flag = false;
  Words program;
  cli::Command command{"run", ""};
  command.add_flag("--flag", flag);
  command.program = &program;
  command.run = [] { return 0; };
  const Words expected{"python", "--flag", "[1,2]", "", "--", "--help"};

  for (Words words : {Words{"--flag", "--"}, Words{"--flag"}}) {
    words.insert(words.end(), expected.begin(), expected.end());
    CHECK(cli::parse(command, words).value() == &command);
    CHECK(std::exchange(flag, false));
    CHECK(program == expected);
  }
}

TEST_CASE("A list gets one word for each use of its option, and keeps what it had", "[cli]") {
  Words names{"common"};
  Words sources;
  cli::Command command{"compile", ""};
  command.add_list("--name", "EXPR", names, "");
  command.add_list("SOURCE", "FILE", sources, "");
  command.run = [] { return 0; };

  REQUIRE(cli::parse(command, {"--name", "[a,b]", "a.cu", "--name={}", "b.cu"}));

  CHECK(names == Words{"common", "[a,b]", "{}"});
  CHECK(sources == Words{"a.cu", "b.cu"});
}

TEST_CASE("Bash completes commands, options and their values", "[cli]") {
  const Shell shell{no_service};
  shell.directory.write("completion", shell.output({"completion", "bash"}));
  const auto complete = [&](const Words& line) {
    Words words{
        "bash", "-c",
        R"(. ./completion; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _kiln; echo "${COMPREPLY[*]}")",
        "bash", "kiln"};
    words.insert(words.end(), line.begin(), line.end());
    return shell.run(words).out;
  };

  CHECK(complete({"ins"}) == "inspect\n");
  CHECK(complete({"compile", "k.cu", "--dep"}) == "--depfile --depfile-style\n");
  CHECK(complete({"link", "--emit", "l"}) == "ltoir\n");
  CHECK(complete({"completion", ""}) == "bash zsh\n");
  CHECK(complete({"compile", "-o", ""}) == "\n");  // Which leaves it to file names.
}

TEST_CASE("A service that cannot be reached is status 3", "[cli]") {
  const Shell shell{no_service};
  for (const Words& words : {Words{"compile", "-"}, {"stats"}, {"doctor"}, {"stop"}}) {
    const Finished finished = shell.kiln(words, fill_source);
    CHECK(finished.status == 3);
    CHECK_THAT(finished.err, ContainsSubstring(no_service));
  }
}

TEST_CASE("Output that cannot be written is a failure", "[cli]") {
  const Finished finished =
      run({{"sh", "-c", "\"$0\" --help >/dev/full", bin_directory() / "kiln"}});
  CHECK(finished.status == 1);
  CHECK_THAT(finished.err, ContainsSubstring("standard output"));
}

TEST_CASE("The private service starts when needed, stops when told and keeps its cache", "[cli]") {
  const PrivateHome home;
  Shell shell{""};
  shell.environment["KILN_HOME"] = home.path();
  CHECK_THAT(shell.kiln({"stop"}).err, ContainsSubstring("not running"));

  CHECK_THAT(shell.output({"doctor"}),
             ContainsSubstring("(private)") && ContainsSubstring("NVRTC 1") &&
                 ContainsSubstring("sandbox") &&
                 ContainsSubstring(example::has_gpu() ? "gpu 0" : "need -arch"));
  const std::string handle = shell.output({"compile", "-"}, fill_source);
  const auto first_pid = shell.json({"stats"}).at("pid");
  shell.output({"stop"});

  CHECK(shell.json({"inspect", handle}).at("kernels") == boost::json::array{"fill"});
  CHECK(shell.json({"stats"}).at("pid") != first_pid);
}

TEST_CASE("A list shows its progress on a terminal", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  shell.directory.write("k.cu", fill_source);
  const Descriptor terminal{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
  REQUIRE((terminal && ::unlockpt(terminal.get()) == 0));

  shell.run({"sh", "-c", R"("$0" compile --list - --jobs 1 2>"$1")", bin_directory() / "kiln",
             ::ptsname(terminal.get())},
            "k.cu\nk.cu\nabsent.cu\n");

  std::string shown;
  std::array<char, 512> buffer{};
  for (ssize_t count = 0; (count = ::read(terminal.get(), buffer.data(), buffer.size())) > 0;) {
    shown.append(buffer.data(), count);
  }
  CHECK_THAT(shown, ContainsSubstring("\r[##########....................] 1/3") &&
                        ContainsSubstring("#] 3/3, 1 cached, 1 failed"));
}

TEST_CASE("Make follows a depfile whatever characters its names hold", "[cli]") {
  if (run({{"sh", "-c", "command -v make"}}).status != 0) SKIP("there is no make");
  const TempDir directory;
  const auto an_hour_ago = fs::file_time_type::clock::now() - std::chrono::hours{1};
  // Make's status is 0 if the target is up to date, 1 if it is not, and 2 if it is confused.
  const auto make_status = [&](const std::string& target, const Words& files) {
    directory.write("Makefile",
                    cli::make_rule(target, files, cli::DepfileStyle::make) + "\ttrue\n");
    Words make{"make", "--question", "--no-builtin-rules"};
    if (contains(target, '%')) make.push_back(target);  // Never the default goal, even if quoted.
    return run({.arguments = make, .directory = directory.path()}).status;
  };

  for (const char c : std::string{" \t\n\r!\"#$%&'()*+,-:;<=>?@[\\]^`{|}~\xE9"}) {
    for (const std::string& name :
         {fmt::format("a{}b.h", c), fmt::format("a{}", c), fmt::format("{}a", c)}) {
      INFO(printable(name));
      fs::last_write_time(directory.write("old", ""), an_hour_ago - std::chrono::hours{1});
      fs::last_write_time(directory.write("target", ""), an_hour_ago);
      directory.write(name, "");
      CHECK(make_status("target", {name}) == 1);
      CHECK(make_status("target", {"old", name}) == 1);
      CHECK(make_status(name, {"target"}) == 0);
      fs::last_write_time(directory / name, an_hour_ago - std::chrono::hours{1});
      CHECK(make_status("target", {name, "old"}) == 0);
      CHECK(make_status("target", {"old", name}) == 0);
      fs::remove(directory / name);
    }
  }
}

}  // namespace
}  // namespace kiln::test
