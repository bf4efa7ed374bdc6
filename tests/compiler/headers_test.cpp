#include <catch2/generators/catch_generators.hpp>
#include <future>

#include "client/session/compile_call.hpp"
#include "client/transport/connection.hpp"
#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

std::string include_option(const fs::path& directory) {
  return "-I" + directory.string();
}

CompileRequest case_request(std::string_view source, std::string_view directory) {
  return {.source = read_case(source),
          .path = case_path(source),
          .options = {include_option(case_path(directory))}};
}

/// A source in `src`, whose kernel stores the GAIN of `gain.h` in `inc`.
CompileRequest project(const TempDir& disk, int gain) {
  disk.write("inc/gain.h", fmt::format("#define GAIN {}\n", gain));
  return {.source = storing("GAIN", "#include \"gain.h\"\n"),
          .path = disk / "src/k.cu",
          .options = {include_option(disk / "inc")}};
}

TEST_CASE("A computed include follows the bytes, not the place", "[headers][toolkits]") {
  const Kiln kiln;
  for (const auto& [directory, number, compiles] :
       {std::tuple{"v1", 3, 1U}, std::tuple{"v1_moved", 3, 1U}, std::tuple{"v2", 5, 2U}}) {
    CHECK(kiln.stored_number(case_request(
              "computed_include/k.cu", fmt::format("computed_include/{}", directory))) == number);
    CHECK(kiln.service.stat("compiles") == compiles);
  }
}

TEST_CASE("Relative includes work on disk and in memory", "[headers][toolkits]") {
  const Kiln kiln;
  const fs::path tree = case_path("relative_include/tree");
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator{tree}) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(tree)] = read(entry.path());
  }
  for (const auto& [name, number] :
       {std::pair{"k", 7}, std::pair{"dot", 7}, std::pair{"twice", 7}, std::pair{"siblings", 12}}) {
    CAPTURE(name);
    const auto request =
        case_request(fmt::format("relative_include/{}.cu", name), "relative_include/tree");
    CHECK(kiln.stored_number(request) == number);
    CHECK(kiln.stored_number({.source = request.source, .headers = Headers{files}}) == number);
  }
}

TEST_CASE("Only an edit to what was read compiles again", "[headers][toolkits]") {
  const Kiln kiln;
  const TempDir disk;
  CompileRequest request = project(disk, 3);
  request.source += "#if 0\n#include \"unread.h\"\n#endif\n";
  request.emit = Kind::ptx;
  const Client client = kiln.newcomer();  // One that remembers, as a long-running program's does.
  const Artifact first = client.compile(request).value();

  disk.write("inc/unread.h", "edited");
  CHECK(client.compile(request).value().cached);

  disk.write("inc/gain.h", "#define GAIN 4\n");
  CHECK_FALSE(client.compile(request).value().cached);
  CHECK(kiln.stored_number(request) == 4);

  disk.write("inc/gain.h", "#define GAIN 3\n");
  CHECK(client.compile(request).value().handle == first.handle);
  CHECK(kiln.service.stat("compiles") == 2);

  disk.write("src/gain.h", "#define GAIN 9\n");
  CHECK(client.compile(request).value().handle != first.handle);
  CHECK(kiln.stored_number(request) == 9);
}

TEST_CASE("An edit that keeps size and time is seen in a file long settled", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  const CompileRequest request = project(disk, 3);
  const fs::path header = disk / "inc/gain.h";
  REQUIRE(eventually([&] { return Stamp::of(header).is_settled(); }));
  const Client client = kiln.newcomer();
  const Handle before = client.compile(request).value().handle;

  const auto time = fs::last_write_time(header);
  project(disk, 4);
  fs::last_write_time(header, time);
  CHECK(client.compile(request).value().handle != before);
}

TEST_CASE("A checkout elsewhere is a hit, and its log has its own paths", "[headers][toolkits]") {
  const Kiln kiln;
  for (const bool is_second : {false, true}) {
    const TempDir disk;
    CompileRequest request = project(disk, 3);
    request.dependencies = true;
    const auto header = disk.write("inc/gain.h", "#warning untuned\n#define GAIN 3\n");
    const Artifact artifact = kiln.compile(request).value();
    CHECK(artifact.cached == is_second);
    CHECK(artifact.log == compile_bare(request).log);
    CHECK(artifact.dependencies == Words{header});
  }
}

TEST_CASE("Line information has real paths, unless a prefix map renames them", "[headers]") {
  const Kiln kiln;
  for (const bool is_second : {false, true}) {
    const TempDir disk;
    CompileRequest request = project(disk, 3);
    request.options.emplace_back("-lineinfo");
    const Artifact real = kiln.compile(request).value();
    CHECK_FALSE(real.cached);
    CHECK_THAT(kiln.bytes(real), ContainsSubstring(disk / "src"));

    request.prefix_map = {disk.path().string() + "=/project"};
    const Artifact mapped = kiln.compile(request).value();
    CHECK(mapped.cached == is_second);
    CHECK_THAT(kiln.bytes(mapped), ContainsSubstring("/project/src"));
  }
}

TEST_CASE("Callers with one source and different headers each get their own code", "[headers]") {
  const Kiln kiln;
  const std::array<TempDir, 8> disks;
  std::vector<std::future<Result<Artifact>>> calls;
  std::vector<CompileRequest> requests;
  for (const TempDir& disk : disks) {
    requests.push_back(project(disk, static_cast<int>(calls.size() % 4)));
    calls.push_back(kiln.newcomer().compile_async(requests.back()));
  }
  for (std::size_t at = 0; at < calls.size(); ++at) {
    CHECK(code_of(kiln.bytes(calls[at].get())) == code_of(compile_bare(requests[at]).bytes));
  }
  CHECK(kiln.service.stat("compiles") == 4);
}

TEST_CASE("What works on disk works through the service", "[headers][toolkits]") {
  const Kiln kiln;
  const TempDir disk;
  disk.write("real/deep/up.h", "#include \"../once.h\"\n");
  disk.write("real/once.h", "#pragma once\nconstexpr int once = 1;\n");
  disk.write("prémier étage/next.h",
             "#include_next <next.h>\nconstexpr int first = second + 20;\n");
  disk.write("second/next.h", "constexpr int second = 300;\n");
  disk.write("second/arch_900.h", "constexpr int computed = 4000;\n");
  disk.write("pre.h", "constexpr int pre = 50000;\n");
  fs::create_directory_symlink("real/deep", disk / "link");
  fs::create_symlink("real/once.h", disk / "soft.h");
  fs::create_hard_link(disk / "real/once.h", disk / "hard.h");

  const CompileRequest request{
      .source = storing("once + first + computed + pre", R"(
    #include "link/up.h"
    #include "soft.h"
    #include "hard.h"
    #include <next.h>
    #if __has_include("absent.h") || !__has_include("link/../once.h")
    #error
    #endif
    #define TEXT(x) #x
    #define PASTE(number) TEXT(arch_##number.h)
    #define NAME(number) PASTE(number)
    #include NAME(__CUDA_ARCH__)
  )"),
      .path = disk / "k.cu",
      .options = {include_option(disk / "prémier étage"), include_option(disk / "second"),
                  "--pre-include", disk / "pre.h"}};
  CHECK(compile_bare(request).succeeded);
  CHECK(kiln.stored_number(request) == 54321);
}

TEST_CASE("Headers above two include directories are two files", "[headers][toolkits]") {
  const Kiln kiln;
  const TempDir disk;
  for (const auto& [name, value] : {std::pair{"a", 1}, std::pair{"b", 20}, std::pair{"c", 300}}) {
    disk.write(fmt::format("{}/config.h", name),
               fmt::format("#pragma once\n#warning\nconstexpr int {} = {};\n", name, value));
    disk.write(fmt::format("{}/include/{}.h", name, name), "#include \"../config.h\"\n");
  }
  const CompileRequest request{
      .source = storing("a + b + c", "#include <a.h>\n#include <b.h>\n#include \"../config.h\"\n"),
      .path = disk / "c/include/k.cu",
      .options = {include_option(disk / "a/include"), include_option(disk / "b/include")}};
  CHECK(kiln.stored_number(request) == 321);
  CHECK(kiln.compile(request).value().log == compile_bare(request).log);
}

TEST_CASE("Headers above two directories that a prefix map puts side by side are two files",
          "[headers][toolkits]") {
  const std::string parent = GENERATE("", "/", "/src/");
  const Kiln kiln;
  const TempDir disk;
  disk.write("x/inc/a.h", "#include \"../config.h\"\n");
  disk.write("x/config.h", "#pragma once\n#define A 1\n");
  disk.write("y/inc/b.h", "#include \"../config.h\"\n#ifndef B\n#define B 10\n#endif\n");
  disk.write("y/config.h", "#pragma once\n#define B 20\n");

  CHECK(
      kiln.stored_number(
          {.source = storing("A + B", "#include <a.h>\n#include <b.h>\n"),
           .options = {include_option(disk / "x/inc"), include_option(disk / "y/inc"), "-lineinfo"},
           .prefix_map = {fmt::format("{}={}a", (disk / "x/inc").string(), parent),
                          fmt::format("{}={}b", (disk / "y/inc").string(), parent)}}) == 21);
}

TEST_CASE("Blanks around an option are no part of its path, as with NVRTC", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  const std::string first = disk.write("first/v.h", "#define V 1\n").parent_path();
  const std::string second = disk.write("second/v.h", "#define V 2\n").parent_path();

  for (Words options : {Words{"-I" + first + ' '}, Words{"\t-I" + first + '\n'},
                        Words{"-I ", ' ' + first + "\r\n"}}) {
    options.push_back("-I" + second);
    CHECK(kiln.stored_number({.source = storing("V", "#include <v.h>\n"), .options = options}) ==
          1);
  }
}

TEST_CASE("A header that only the compiler's macros lead to is withheld, until -I allows it",
          "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  disk.write("tuning/900.h", "#define GAIN 9\n");
  CompileRequest request{
      .source = storing("GAIN",
                        "#define TEXT(x) #x\n#define PATH(arch) TEXT(../tuning/arch.h)\n"
                        "#include PATH(__CUDA_ARCH__)\n"),
      .path = disk.write("src/k.cu", "")};

  const Error error = error_of(kiln.compile(request));
  CHECK(error.code == ErrorCode::header_withheld);
  CHECK_THAT(error.message, ContainsSubstring((disk / "src/../tuning/").string()) &&
                                ContainsSubstring("-I directory"));

  request.source =
      storing("GAIN", "#define ANGLED(arch) <arch.h>\n#include ANGLED(__CUDA_ARCH__)\n");
  request.options = {include_option(disk / "tuning")};
  CHECK(kiln.stored_number(request) == 9);
}

TEST_CASE("No character of a file's name breaks a compile", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  for (const std::string name :
       {"a b", "q\"uote", "new\nline", "back\\slash", "\xe9", "é", "100%", "$#"}) {
    CAPTURE(printable(name));
    disk.write(name + "/gain.h", "__device__ __noinline__ int gain() { return 3; }\n");
    const CompileRequest request{.source = storing("gain()", "#include \"gain.h\"\n"),
                                 .path = disk / fmt::format("{}/{}.cu", name, name),
                                 .options = {"-lineinfo"}};
    CHECK(kiln.compile(request).value().kernels == Words{"k"});
  }
}

TEST_CASE("Explain names what differs from the nearest result", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  CompileRequest request = project(disk, 3);
  const auto explain = [&] { return kiln.newcomer().explain(request).value(); };
  CHECK(explain().differences.empty());
  CHECK_FALSE(explain().would_hit);
  kiln.compile(request).value();
  CHECK(explain().would_hit);

  project(disk, 4);
  REQUIRE(explain().differences.size() == 1);
  CHECK(explain().differences[0].subject == (disk / "inc/gain.h").string());

  project(disk, 3);
  request.options.emplace_back("-DX=1");
  REQUIRE(explain().differences.size() == 1);
  CHECK(explain().differences[0].now == "-DX=1");
  CHECK(kiln.service.stat("compiles") == 1);
}

/// One request, taken through its rounds by hand.
struct Rounds {
  Rounds(const CompileRequest& request, const std::string& home)
      : memory{home},
        options{parse_compile_options(request.options).value()},
        paths{PathMap::make(request.path, options, {}).value()},
        call{memory, {.inputs = {.source = request.source}}, options, paths, {}} {}

  bool carries(std::string_view text) const {
    return encode(call.request()).find(text) != std::string::npos;
  }

  /// Whether the request is answered.
  bool send(const Service& service) {
    const std::string body = encode(call.request());
    const auto bytes = Connection{service.settings()}.call({Method::post, "/v1/compile", body});
    const auto reply = decode<protocol::Reply>(bytes.value()).value();
    if (const auto* need = std::get_if<protocol::Need>(&reply)) call.meet(*need).value();
    return std::holds_alternative<protocol::Answer>(reply);
  }

  HeaderCaches memory;
  CompileOptions options;
  PathMap paths;
  CompileCall call;
};

TEST_CASE("Kernels that include the same many headers see every change to them", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  std::string includes;
  for (int i = 0; i < 40; ++i) {
    disk.write(fmt::format("inc/part{}.h", i), "");
    includes += fmt::format("#include <part{}.h>\n", i);
  }
  disk.write("inc/gain.h", "#define GAIN 3\n");
  disk.write("other/gain.h", "#define GAIN 5\n");
  const fs::path last = disk.write("first/unrelated.h", "");
  REQUIRE(eventually([&] { return Stamp::of(last).is_settled(); }));

  const Client client = kiln.newcomer();
  int kernels = 0;
  const auto gain_beside = [&](std::string_view directory) {
    const auto artifact = client.compile(
        {.source =
             storing("GAIN", fmt::format("{}#include \"gain.h\"\n// {}\n", includes, ++kernels)),
         .path = disk / directory / "k.cu",
         .options = {"-arch=sm_90", include_option(disk / "first"), include_option(disk / "inc")}});
    return artifact.value().handle;
  };
  const Handle three = gain_beside("src");
  CHECK(gain_beside("elsewhere") == three);
  const Handle five = gain_beside("other");
  CHECK(five != three);
  CHECK(gain_beside("src") == three);

  const auto gain_picked = [&](std::string_view header) {
    const std::string lines = fmt::format("{}#define PICK <{}>\n#include PICK\n", includes, header);
    const auto before = kiln.service.stat("compiles");
    const auto artifact = client.compile(
        {.source = storing("GAIN", lines),
         .options = {"-arch=sm_90", include_option(disk / "inc"), include_option(disk.path())}});
    CHECK(kiln.service.stat("compiles") == before + 1);
    return kiln.bytes(artifact);
  };
  const std::string picked = gain_picked("inc/gain.h");
  CHECK(gain_picked("other/gain.h") != picked);

  disk.write("first/gain.h", "#define GAIN 5\n");
  CHECK(gain_beside("src") == five);
  fs::remove(disk / "first/gain.h");
  CHECK(gain_beside("src") == three);
  disk.write("inc/gain.h", "#define GAIN 5\n");
  CHECK(gain_beside("src") == five);
}

TEST_CASE("Only missing bytes travel, and a repeat is one round trip", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  CompileRequest request = project(disk, 3);
  request.source += "#include <other.h>\n";
  request.options.emplace_back("-arch=sm_90");
  disk.write("inc/other.h", "// The other one.\n");
  disk.write("inc/bystander.h", "");
  kiln.compile(request).value();

  Rounds repeat{request, disk / "home"};
  CHECK_FALSE(repeat.carries("#define GAIN"));
  CHECK_FALSE(repeat.carries("bystander"));
  CHECK(repeat.send(kiln.service));

  project(disk, 4);
  Rounds edited{request, disk / "home"};
  CHECK_FALSE(edited.send(kiln.service));
  CHECK(edited.carries("#define GAIN 4"));
  CHECK_FALSE(edited.carries("The other one"));
  CHECK(edited.send(kiln.service));
}

TEST_CASE("A toolkit header's lookups in a client directory are asked for once", "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  CompileRequest request = project(disk, 3);
  request.source.insert(0, "#include <cuda/std/cstdint>\n");
  request.options.emplace_back("-arch=sm_90");
  kiln.compile(request).value();
  CHECK(kiln.service.stat("compiles") == 1);
  CHECK(Rounds{request, kiln.service.settings().home}.send(kiln.service));
  CHECK_FALSE(Rounds{request, disk / "another home"}.send(kiln.service));

  disk.write("inc/cuda/std/detail/__config", "#error the caller's own\n");
  CHECK_THAT(error_of(kiln.compile(request)).log, ContainsSubstring("the caller's own"));
}

TEST_CASE("A client tells nothing of files that its request does not lead to", "[headers]") {
  const TempDir disk;
  const std::string secret = "the secret";
  const std::string path = disk.write("secret.h", secret);
  disk.write("src/secret.h", secret);
  Rounds rounds{project(disk, 3), disk / "home"};
  const std::string inside = rounds.options.include_directories.at(0);

  rounds.call
      .meet({.paths = {path, inside + "/../secret.h", "/kiln/source/secret.h", "secret.h",
                       "/kiln/source/../secret.h", "/kiln/cwd/../../.." + path}})
      .value();
  rounds.call.meet({.blobs = {rounds.call.request().file_table.value()}}).value();
  CHECK(rounds.carries("secret.h"));
  CHECK_FALSE(rounds.carries(digest_of(secret).view()));

  CHECK_FALSE(rounds.call.meet({.blobs = {digest_of(secret)}}).has_value());
  CHECK_FALSE(rounds.carries(secret));
}

}  // namespace
}  // namespace kiln::test
