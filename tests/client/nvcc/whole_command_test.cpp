// Whole commands as results: what a hit restores, who shares it, and who may publish one.

#include "client/session/session.hpp"
#include "tests/client/nvcc/project.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

const Words object = words_of("-c -arch=sm_90 k.cu -MD");
const Words cubin = words_of("-cubin -x cu -arch sm_90 k.cu");

TEST_CASE("A whole hit starts no compiler, and restores the object, depfile and warnings",
          "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  const Finished expected = project.plain(object);
  const std::string code = without_process_id(project.take("k.o"));
  const std::string depfile = project.take("k.d");
  REQUIRE_FALSE(project.hits(object));
  project.write("k.o", "old");
  fs::create_hard_link(project.here / "k.o", project.here / "kept.o");
  fs::remove(project.here / "k.d");

  project.environment["TMPDIR"] = "/nonexistent";  // nvcc cannot run without one.
  const Finished got = project.through_kiln(object);

  CHECK(got.status == 0);
  CHECK_THAT(got.err, ContainsSubstring("unused"));
  CHECK(got.err == expected.err);
  CHECK((without_process_id(project.take("k.o")) == code));
  CHECK(project.take("k.d") == depfile);
  CHECK(project.take("kept.o") == "old");
  CHECK_THAT(project.run({kiln(), "stats", "--json"}).out,
             ContainsSubstring("\"command_hits\":1,"));
}

TEST_CASE("Another checkout, with other search paths, hits and gets its own paths", "[nvcc]") {
  Project project;
  const auto arguments_in = [&](const std::string& name) {
    project.check_out(name);
    const std::string here = project.here;
    project.write("flags.rsp", fmt::format("-I\"{}/inc\" -g", here));
    project.environment["KILN_PREFIX_MAP"] = here + "=/src";
    project.environment["PATH"] = here + "/venv/bin:/usr/bin:/bin";
    project.environment["LD_LIBRARY_PATH"] = here + "/venv/lib";
    project.environment["MAKEFLAGS"] = name;
    project.environment["TMPDIR"] =
        project.directory.write("tmp" + name.substr(0, 1) + "/x", "").parent_path() / "";
    return Words{"-c",  "-arch=sm_90", here + "/k.cu",   "-o",       here + "/k.o",
                 "-MD", "-MP",         "--options-file", "flags.rsp"};
  };
  REQUIRE_FALSE(project.hits(arguments_in("a")));
  const std::string code = project.take("k.o");

  const Words arguments = arguments_in("b with blanks");
  const Finished expected = project.plain(arguments);
  const std::string depfile = project.take("k.d");
  INFO(project.explain(arguments));
  const Finished got = project.through_kiln(arguments);

  CHECK(project.service.stat("command_hits") == 1);
  CHECK(got.err == expected.err);
  CHECK(project.take("k.d") == depfile);
  CHECK((project.take("k.o") == code));
  project.write("flags.rsp", read(project.here / "flags.rsp") + " -DNDEBUG");
  CHECK_FALSE(project.hits(arguments));
}

TEST_CASE("A JIT's whole command hits in any directory and under any output name", "[nvcc]") {
  Project project;
  const auto hits_in = [&](const std::string& name) {
    const std::string here = project.here;
    return project.hits(
        {"-cubin", "-arch=sm_90", here + "/k.cu", "-I" + here + "/inc", "-o", name});
  };
  REQUIRE_FALSE(hits_in("first.cubin"));
  const std::string code = project.take("first.cubin");

  project.check_out("b");
  CHECK(hits_in("second.cubin"));
  CHECK((project.take("second.cubin") == code));
  project.write("inc/factor.h", "#define FACTOR 4\n");
  CHECK_FALSE(hits_in("third.cubin"));
}

TEST_CASE("A command that names its own checkout is not served to another", "[nvcc]") {
  Project project;
  const std::string first = project.here;
  std::string source = "#include <factor.h>\n";
  Words arguments = words_of("-c k.cpp");
  bool is_shared = false;
  SECTION("but one that does not is") {
    arguments.emplace_back("-Iinc");
    is_shared = true;
  }
  SECTION("in an #include") {
    source = fmt::format("#include \"{}/inc/factor.h\"\n", first);
  }
  SECTION("in an option of the host compiler") {
    arguments.push_back(fmt::format("-Xcompiler=-I{}/inc", first));
  }
  SECTION("from the directory above it") {
    source = "#include <a/inc/factor.h>\n";
    arguments.push_back("-I" + project.directory.path().native());
  }
  SECTION("in a prefix map of the directory above it") {
    source = "#include \"inc/factor.h\"\n";
    arguments.push_back(
        fmt::format("-Xcompiler=-ffile-prefix-map={}=/top", project.directory.path().native()));
  }
  SECTION("in a variable") {
    project.environment["CPATH"] = first + "/inc";
  }
  const auto hits_in = [&](const std::string& name) {
    project.here = project.directory / name;
    project.write("k.cpp", source + "int factor = FACTOR;\n");
    project.environment["KILN_PREFIX_MAP"] = project.here.native() + "=/src";
    return project.hits(arguments);
  };
  REQUIRE_FALSE(hits_in("a"));
  CHECK(hits_in("a"));

  // The copy is as the original was, but it is the original that nvcc reads.
  project.write("inc/factor.h", "#define FACTOR 4\n");
  project.check_out("b");
  CHECK(hits_in("b") == is_shared);
}

TEST_CASE("A hit spells each path as its caller does, also behind a link and in colours",
          "[nvcc]") {
  Project project;
  const auto check_in = [&](const std::string& name, const std::string& output_directory,
                            bool hits) {
    project.check_out(name);
    project.write("k.cpp", "#include <factor.h>\n#warning look\n");
    const std::string link = project.here.native() + "-link";
    if (!fs::exists(link)) fs::create_symlink(project.here, link);
    project.environment["KILN_PREFIX_MAP"] = link + "=/src";
    const Words arguments{"-c",
                          link + "/k.cpp",
                          "-I" + link + "/inc",
                          "-MD",
                          "-o",
                          project.directory / output_directory / "k.o",
                          "-Xcompiler=-fdiagnostics-color=always"};
    const Finished expected = project.plain(arguments);
    const std::string depfile = project.take("k.d");
    const std::uint64_t before = project.service.stat("command_hits");

    CHECK(project.through_kiln(arguments).err == expected.err);
    CHECK(project.take("k.d") == depfile);
    CHECK(project.service.stat("command_hits") - before == hits);
  };
  check_in("a", "a-link", false);
  check_in("b", "b-link", true);
  check_in("a", "a", false);
  check_in("a", "a", true);
}

TEST_CASE("A hit does not do what nvcc would refuse", "[nvcc]") {
  const Project project;
  project.write("k.cpp", "int x;\n");
  REQUIRE_FALSE(project.hits(words_of("-c k.cpp -o k.o")));

  CHECK(project.through_kiln(words_of("-c k.cpp -o k.cpp")).status != 0);
  CHECK(read(project.here / "k.cpp") == "int x;\n");
  CHECK(project.through_kiln(words_of("-c k.cpp -o missing/k.o")).status != 0);
  CHECK_FALSE(project.hits(words_of("-c k.cpp -o k$UNSET.o")));
}

TEST_CASE("Only the publish and admin roles write a command's result, which any builder reads",
          "[nvcc]") {
  const TempDir secrets;
  const auto token = [](char letter) { return std::string(32, letter); };
  const std::string tokens =
      fmt::format("{} t compile\n{} t publish\n{} t read\n{} other publish\n", token('c'),
                  token('p'), token('r'), token('o'));
  Project project{"13.2", {"--tokens", secrets.write("tokens", tokens)}};
  project.service.token = token('r');
  const auto hits_as = [&](char letter) {
    project.environment["KILN_TOKEN"] = token(letter);
    return project.hits(cubin);
  };
  const auto publish_as = [&](char letter) {
    ClientSettings settings = project.service.settings();
    settings.token = token(letter);
    return Session{settings}.publish({"k.cu"}, {});
  };

  CHECK_FALSE(hits_as('c'));
  CHECK_FALSE(hits_as('c'));
  CHECK_THAT(project.explain(cubin), ContainsSubstring("lacks the publish role"));
  CHECK(error_of(publish_as('c')).code == ErrorCode::forbidden);
  CHECK(error_of(publish_as('r')).code == ErrorCode::forbidden);
  CHECK(project.service.stat("commands_published") == 0);

  CHECK_FALSE(hits_as('p'));
  CHECK(hits_as('c'));
  CHECK_FALSE(hits_as('o'));
  project.environment["KILN_TOKEN"] = token('p');
  CHECK(project.run({kiln(), "clear"}).status != 0);
}

TEST_CASE("A publication that is malformed is refused", "[nvcc]") {
  const Project project;
  Session session{project.service.settings()};
  const ReadSet contradiction{{{"/x", {FileState::Status::found}}}};
  CHECK(error_of(session.publish({"k.cu"}, {contradiction})).code == ErrorCode::bad_request);
  CHECK(project.service.post("/v1/publish", "{}").status == 400);
  CHECK(project.service.post("/v1/command", "{}").status == 400);
}

TEST_CASE("A whole command reaches other nodes, and can be made again and cleared", "[nvcc]") {
  const ValkeyServer valkey;
  Project project{"13.2", {"--shared", valkey.url()}};
  project.environment["KILN_SET"] = "build";
  const Words host_only = words_of("-c k.cpp");
  project.write("k.cpp", "int f() { return 1; }\n");
  REQUIRE_FALSE(project.hits(host_only));
  REQUIRE(project.run({kiln(), "set", "export", "build", "-o", "set"}).status == 0);

  const Service apart{{"--toolkit", project.toolkit}};
  project.environment["KILN_SERVER"] = apart.address();
  CHECK(project.run({kiln(), "set", "import", "set"}).err.empty());
  project.stats_of(host_only);
  CHECK(apart.stat("command_hits") == 1);

  const Service neighbour{{"--toolkit", project.toolkit, "--shared", valkey.url()}};
  project.environment["KILN_SERVER"] = neighbour.address();
  project.stats_of(host_only);
  CHECK(neighbour.stat("command_hits") == 1);

  // Each run of nvcc puts its own process id into an object with device code.
  project.environment["KILN_SERVER"] = project.service.address();
  REQUIRE_FALSE(project.hits(object));
  const std::string first = project.take("k.o");
  project.environment["KILN_RECACHE"] = "1";
  CHECK_FALSE(project.hits(object));
  const std::string second = project.take("k.o");
  project.environment.erase("KILN_RECACHE");
  CHECK(project.hits(object));
  CHECK((second != first && project.take("k.o") == second));

  REQUIRE(project.run({kiln(), "clear"}).status == 0);
  CHECK_FALSE(project.hits(host_only));
}

TEST_CASE("kiln explain nvcc names the header, flag or variable behind a whole miss", "[nvcc]") {
  Project project;
  const Words arguments = words_of("-c k.cpp -Ifirst -Iinc");
  project.write("k.cpp", "#include <factor.h>\nint factor = FACTOR;\n");
  project.write("first/unrelated.h", "");
  CHECK_THAT(project.explain(arguments),
             ContainsSubstring("whole command: miss: the service has no"));
  REQUIRE_FALSE(project.hits(arguments));
  CHECK(project.explain(arguments) == "whole command: hit: the service has this result\n");

  const auto differs = [](const std::string& line) {
    return ContainsSubstring("differs\n  " + line);
  };
  CHECK_THAT(project.explain(arguments + Words{"-O2"}), differs("option: added -O2\n"));
  project.environment["CPATH"] = "/nonexistent";
  CHECK_THAT(project.explain(arguments), differs("variable CPATH differs\n"));
  project.environment.erase("CPATH");
  project.write("first/factor.h", "#define FACTOR 5\n");
  CHECK_THAT(project.explain(arguments), differs("file first/factor.h: added "));
  CHECK(project.service.stat("command_hits") == 0);
}

}  // namespace
}  // namespace kiln::test
