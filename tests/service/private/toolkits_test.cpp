// Which toolkit the private service uses for whom.

#include <catch2/generators/catch_generators.hpp>

#include "scene.hpp"
#include "tests/support/process_tree.hpp"

namespace kiln::test {
namespace {

/// Kiln as it is installed, with no toolkit beside it, and two toolkits whose headers differ.
struct TwoToolkits : Scene {
  TwoToolkits() {
    install();
    shell.environment.erase("KILND_TOOLKIT");
    shell.directory.write("k.cu", "#include <which.h>\n" + fill_source);
    for (const char* name : {"one", "two"}) {
      shell.directory.write(fmt::format("{}/include/which.h", name),
                            fmt::format("#warning of {}\n", name));
      shell.directory.write(fmt::format("{}/include/cuda_fp16.h", name), "");
      fs::create_directory_symlink(toolkit_directory() / "lib", shell.directory / name / "lib");
    }
  }

  void choose(std::string_view variable, std::string_view name) {
    shell.environment[std::string{variable}] = shell.directory / name;
  }
};

TEST_CASE_METHOD(TwoToolkits, "Each caller gets the toolkit that its own variables name",
                 "[private]") {
  const char* variable = GENERATE("CUDA_HOME", "KILND_TOOLKIT");
  shell.environment["KILN_SET"] = "both";  // A prefetch must not mix them up either.
  choose(variable, "one");
  CHECK_THAT(compile().err, ContainsSubstring("of one"));
  const pid_t service = home.pid();

  choose(variable, "two");
  CHECK_THAT(compile().err, ContainsSubstring("of two"));
  const std::string report = shell.run({kiln, "doctor"}).out;
  CHECK(report.find(shell.directory / "two") < report.find(shell.directory / "one"));

  choose(variable, "one");
  CHECK_THAT(compile().err, ContainsSubstring("of one"));
  CHECK(is_hit());
  CHECK(home.pid() == service);
}

TEST_CASE_METHOD(TwoToolkits, "An adopted toolkit serves only those who name it", "[private]") {
  choose("CUDA_HOME", "one");
  const auto before = compiled().at("handle");
  const HttpResponse adopted = HttpClient{"unix:" + home.socket()}.call(
      {.method = "POST",
       .target = "/v1/toolkits",
       .body = fmt::format(R"({{"path":"{}"}})", (shell.directory / "two").native())});
  REQUIRE(adopted.status == 200);

  CHECK(compiled().at("handle") == before);
  shell.environment["KILN_TOOLKIT"] = text_of(boost::json::parse(adopted.body).at("fingerprint"));
  CHECK_THAT(compile().err, ContainsSubstring("of two"));

  // Its owner's fingerprint also holds in a service that has loaded nothing yet.
  shell.output({"stop"});
  choose("CUDA_HOME", "two");
  CHECK(is_hit());
}

TEST_CASE_METHOD(TwoToolkits, "A request for another build loads no toolkit", "[private]") {
  choose("CUDA_HOME", "one");
  shell.environment["KILN_TOOLKIT"] = "build:0123";

  CHECK_THAT(compile().err, ContainsSubstring("build:0123"));
  CHECK(children_of(home.pid()).empty());
}

TEST_CASE_METHOD(TwoToolkits, "A toolkit that nobody uses is unloaded, and comes back on demand",
                 "[private]") {
  shell.environment["KILND_TOOLKIT_IDLE"] = "3s";
  choose("CUDA_HOME", "one");
  compiled();
  const pid_t service = home.pid();
  REQUIRE_FALSE(children_of(service).empty());

  CHECK(eventually([&] { return children_of(service).empty(); }));

  shell.directory.write("k.cu", "#include <which.h>\n");
  CHECK_THAT(compile().err, ContainsSubstring("of one"));
  CHECK(home.pid() == service);
}

TEST_CASE_METHOD(TwoToolkits, "A caller whose toolkit is missing gets no other in its place",
                 "[private]") {
  choose("KILND_TOOLKIT", "one");
  compiled();

  choose("KILND_TOOLKIT", "three");
  const Finished refused = compile();

  CHECK(refused.status != 0);
  CHECK_THAT(refused.out + refused.err, ContainsSubstring(shell.directory / "three"));
}

TEST_CASE_METHOD(TwoToolkits, "A shared service takes the toolkits of a swapped configuration file",
                 "[toolkit]") {
  // As Kubernetes does it: the file's name leads through a link, which is replaced.
  const auto configure = [&](const char* name) {
    const fs::path folder = shell.directory / fmt::format("config-{}", name);
    shell.directory.write(fmt::format("config-{}/kilnd.toml", name),
                          fmt::format("toolkit = \"{}\"\n", (shell.directory / name).native()));
    fs::create_directory_symlink(folder, shell.directory / "next");
    fs::rename(shell.directory / "next", shell.directory / "..data");
  };
  configure("one");
  const Process kilnd{
      {{bin_directory() / "kilnd", "--config", shell.directory / "..data/kilnd.toml"},
       shell.environment}};
  REQUIRE(eventually([&] { return !kilnd.out().empty(); }));
  CHECK_THAT(compile().err, ContainsSubstring("of one"));

  configure("two");
  CHECK(eventually([&] { return compile().err.find("of two") != std::string::npos; }));

  configure("missing");
  CHECK(eventually([&] { return kilnd.err().find("stay as they were") != std::string::npos; }));
  CHECK_THAT(compile().err, ContainsSubstring("of two"));
}

}  // namespace
}  // namespace kiln::test
