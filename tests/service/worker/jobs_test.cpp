#include <fcntl.h>
#include <seccomp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "core/base/text.hpp"
#include "core/system/system_calls.hpp"
#include "service/worker/sandbox.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

/// Each from a client of its own, so that only the service can merge them.
std::vector<std::future<Result<Artifact>>> start_all(const Kiln& kiln, std::size_t callers,
                                                     const CompileRequest& request) {
  std::vector<std::future<Result<Artifact>>> calls;
  while (calls.size() < callers) calls.push_back(kiln.newcomer().compile_async(request));
  return calls;
}

TEST_CASE("Twenty-four callers at once cause one compile", "[jobs]") {
  const Kiln kiln;
  std::vector<Artifact> artifacts;
  for (auto& call : start_all(kiln, 24, {.source = read_case("slow.cu"), .options = {"-DN=100"}})) {
    artifacts.push_back(call.get().value());
  }
  CHECK(std::ranges::count(artifacts, artifacts[0].handle, &Artifact::handle) == 24);
  CHECK(std::ranges::count(artifacts, false, &Artifact::cached) == 1);
  CHECK(kiln.service.stat("compiles") == 1);
}

TEST_CASE("A crash costs only its own request", "[jobs]") {
  const Kiln kiln;
  auto other = start_all(kiln, 1, {.source = read_case("slow.cu"), .options = {"-DN=60"}});
  const Error error = error_of(kiln.compile({.source = read_case("compiler_crash.cu")}));

  CHECK(error.code == ErrorCode::compiler_crash);
  CHECK_THAT(error.message, ContainsSubstring("SIGSEGV"));
  CHECK(other[0].get().has_value());
  CHECK(kiln.stored_number({.source = storing("4")}) == 4);
}

TEST_CASE("A hang ends at the deadline, and hits are served meanwhile", "[jobs]") {
  const Kiln kiln{{"--workers", "1", "--job-timeout", "4s"}};
  const CompileRequest known{.source = storing("1")};
  kiln.compile(known).value();

  auto waiters = start_all(kiln, 3, {.source = read_case("never_ends.cu")});
  REQUIRE(eventually([&] { return kiln.service.stat("running") == 1; }));
  CHECK(kiln.compile(known).value().cached);
  CHECK(kiln.service.stat("compiles") == 1);

  for (auto& waiter : waiters) {
    const Error error = error_of(waiter.get());
    CHECK(error.code == ErrorCode::job_timeout);
    CHECK_THAT(error.message, ContainsSubstring("--job-timeout"));
  }
  CHECK(kiln.stored_number({.source = storing("4")}) == 4);
}

TEST_CASE("A job past its memory limit is told so, and that is not stored", "[jobs]") {
  Kiln kiln{{"--job-memory", "300M"}};
  const CompileRequest request{.source = read_case("out_of_memory.cu")};
  const Error error = error_of(kiln.compile(request));
  CHECK(error.code == ErrorCode::job_memory);
  CHECK_THAT(error.message, ContainsSubstring("300 MiB") && ContainsSubstring("--job-memory"));
  CHECK(kiln.stored_number({.source = storing("4")}) == 4);

  kiln.service.restart();
  CHECK(error_of(kiln.compile(request)).code == ErrorCode::job_memory);
  CHECK(kiln.service.stat("compiles") == 1);
}

TEST_CASE("A job's threads free their memory under an unlimited stack too", "[jobs]") {
  rlimit stack{};
  ::getrlimit(RLIMIT_STACK, &stack);
  if (stack.rlim_max != RLIM_INFINITY) SKIP("the stack has a hard limit");
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  ::setrlimit(RLIMIT_STACK, &unlimited);
  const Kiln kiln{{"--job-memory", "400M"}};
  ::setrlimit(RLIMIT_STACK, &stack);
  std::string source;
  for (int number = 0; number < 60; ++number) {
    source += fmt::format(
        "__global__ void k{0}(float* p) {{\n"
        "  float x = *p;\n"
        "  for (int i = 0; i < 8; ++i) x = sinf(x) + p[i + {0}];\n"
        "  *p = x;\n"
        "}}\n",
        number);
  }

  CHECK(kiln.compile({.source = source, .options = {"--split-compile=2"}}).value().kernels.size() ==
        60);
}

TEST_CASE("No source or option reaches the service's files", "[sandbox][toolkits]") {
  const Kiln kiln;
  const TempDir disk;
  const std::string secret = disk.write("secret.h", "classified_text\n");
  const std::string written = disk / "written";
  const auto post = [&](const std::string& source, const std::string& option) {
    return kiln.service.post(
        "/v1/compile",
        fmt::format(R"({{"source":"{}","options":["-arch=sm_90","{}"]}})", source, option));
  };
  const std::string kernel = "__global__ void k() {}";
  REQUIRE(post(kernel, "-w").status == 200);

  for (const auto& [source, option] : std::vector<std::pair<std::string, std::string>>{
           {fmt::format("#include <{}>", secret), "-w"},
           {fmt::format("#include <../../../../../../../..{}>", secret), "-I/usr"},
           {"#include <secret.h>", "-I" + disk.path().string()},
           {kernel, "--pre-include=" + secret}}) {
    CAPTURE(source, option);
    // Outside the sandbox, each of these does read the file.
    REQUIRE_THAT(compile_bare({.source = source, .options = {option}}).log,
                 ContainsSubstring("classified_text"));
    CHECK_THAT(post(source, option).body,
               ContainsSubstring("open source file") && !ContainsSubstring("classified_text"));
  }

  // ptxas does not go through the calls that the worker replaces.
  const std::string verbose = "-Xptxas=--options-file=" + disk.write("options", "-v\n").string();
  REQUIRE_THAT(compile_bare({.source = kernel, .options = {verbose}}).log,
               ContainsSubstring("registers"));
  CHECK_THAT(post(kernel, verbose).body, !ContainsSubstring("registers"));

  const Words writers{"-Xptxas=--output-file=", "-Xptxas=--fdevice-time-trace=",
                      "--fdevice-time-trace=", "--create-pch=", "--time="};
  const auto files = [&] {
    return std::ranges::distance(std::filesystem::directory_iterator{disk.path()});
  };
  for (const std::string& option : writers) post(kernel, option + written);
  CHECK(files() == 2);
  compile_bare({.source = kernel, .options = {"--time=" + written}});
  CHECK(files() == 3);
}

TEST_CASE("The sandbox leaves no file, socket, program or other process in reach", "[sandbox]") {
  const TempDir disk;
  const std::string file = disk.write("file", "text");
  const std::map<std::string, std::function<int()>> attempts{
      {"read", [&] { return ::open(file.c_str(), O_RDONLY); }},
      {"create", [&] { return ::creat((disk / "new").c_str(), 0600); }},
      {"remove", [&] { return ::unlink(file.c_str()); }},
      {"socket", [] { return ::socket(AF_INET, SOCK_STREAM, 0); }},
      {"fork", [] { return ::fork(); }},
      {"execute", [] { return ::execl("/bin/true", "true", nullptr); }},
      {"signal", [parent = ::getpid()] { return ::kill(parent, 0); }}};

  for (const auto& [name, attempt] : attempts) {
    CAPTURE(name);
    const pid_t pid = ::fork();
    if (pid == 0) {
      worker::enter_sandbox();
      ::syscall(SYS_exit_group, attempt() < 0 ? errno : 0);
    }
    int status = 0;
    ::waitpid(pid, &status, 0);
    CHECK(WEXITSTATUS(status) == EACCES);
  }
}

/// For the calling thread and all that it starts.
void take_landlock_away() {
  scmp_filter_ctx filter = ::seccomp_init(SCMP_ACT_ALLOW);
  ::seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(ENOSYS), system_call::landlock_create_ruleset, 0,
                           nullptr);
  ::seccomp_load(filter);
  ::seccomp_release(filter);
}

TEST_CASE("Without Landlock, require refuses to start and best-effort warns", "[sandbox]") {
  const auto start = [](const char* mode) {
    return std::async(std::launch::async,
                      [mode] {
                        take_landlock_away();
                        const Service service{{"--sandbox", mode}};
                        return std::pair{service.log(), service.get("/v1/toolkits").body};
                      })
        .get();
  };
  CHECK_THROWS_WITH(start("require"),
                    ContainsSubstring("Landlock") && ContainsSubstring("--sandbox best-effort"));
  const auto [log, toolkits] = start("best-effort");
  CHECK_THAT(log, ContainsSubstring("Landlock is not available"));
  CHECK_THAT(toolkits, ContainsSubstring("Landlock is not available"));
}

}  // namespace
}  // namespace kiln::test
