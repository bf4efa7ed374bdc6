// `Headers::over`. tests/compiler has its precompiled headers, and random layers.

#include <catch2/generators/catch_generators.hpp>

#include "client/headers/header_content.hpp"
#include "client/session/handle_cache.hpp"
#include "core/base/codec.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"
#include "tests/support/relay.hpp"

namespace kiln::test {
namespace {

using Files = std::map<std::string, std::string>;

Headers defining(const std::string& path, std::string_view macro, int value) {
  return {{path, fmt::format("#define {} {}\n", macro, value)}};
}

Headers library_of(std::size_t bytes) {
  return {{"lib.h", fmt::format("// {}\n#define LIB 100\n", std::string(bytes, 'x'))}};
}

CompileRequest with_operator(int value, const Headers& library) {
  return {.source = storing("LIB + OP", "#include <lib.h>\n#include <op.h>\n"),
          .headers = defining("op.h", "OP", value).over(library),
          .options = {"-arch=sm_90"}};
}

TEST_CASE("Layers act as one directory, in which the upper file wins", "[layers]") {
  const TempDir disk;
  disk.write("disk.h", "#define DISK 4000\n");
  const Files lower{{"lib/all.h", "#include \"op.h\"\n#include \"../new/../lib/once.h\"\n"},
                    {"lib/op.h", "#error replaced\n"},
                    {"lib/once.h", "#pragma once\nconstexpr int once = 20;\n"},
                    {"both", "#define AS_FILE 1\n"}};
  const Files upper{{"./lib//op.h", "#include \"once.h\"\n#include \"disk.h\"\n#define OP 300\n"},
                    {"new/tested.h", ""},
                    {"both/in.h", "#define IN_DIRECTORY 2\n"}};
  Files flat = lower;
  flat.erase("lib/op.h");
  flat.insert(upper.begin(), upper.end());
  const std::string lines = R"(
    #include <lib/all.h>
    #include <both>
    #include <both/in.h>
    #if !__has_include(<new/tested.h>) || __has_include(<old/../lib/op.h>)
    #error
    #endif
  )";
  CompileRequest request{.source = storing("DISK + OP + once + AS_FILE + IN_DIRECTORY", lines),
                         .headers = Headers{upper}.over(Headers{lower}),
                         .options = {"-I" + disk.path().string()},
                         .emit = Kind::ptx};
  const Kiln kiln;

  CHECK(kiln.stored_number(request) == 4323);
  CHECK(kiln.service.stat("compiles") == 1);  // The client's scan has found disk.h by itself.
  const Handle layered = kiln.compile(request).value().handle;
  request.headers = Headers{flat};
  CHECK(kiln.compile(request).value().handle == layered);
}

TEST_CASE("Layers give the symbols of anonymous namespaces that flat headers give", "[layers]") {
  const Kiln kiln;
  const auto handle_with = [&](Headers headers) {
    return kiln
        .compile({.source = "namespace { __global__ void k() {} }",
                  .headers = std::move(headers),
                  .names = {"k"}})
        .value()
        .handle;
  };
  const Handle flat = handle_with({{"a.h", "1"}, {"b.h", "2"}});

  CHECK(handle_with(Headers{{"a.h", "1"}}.over({{"a.h", "0"}, {"b.h", "2"}})) == flat);
  CHECK(handle_with(Headers{{"a.h", "0"}}.over({{"a.h", "1"}, {"b.h", "2"}})) != flat);
}

TEST_CASE("The order of layers counts, and how they were grouped does not", "[layers]") {
  const Kiln kiln;
  const Client client = kiln.newcomer();
  const auto compiled = [&](const Headers& headers) {
    return client.compile({.source = storing("N", "#include <n.h>\n"), .headers = headers}).value();
  };
  const Headers one = defining("n.h", "N", 1);
  const Headers two = defining("n.h", "N", 2);
  const Headers other = defining("other.h", "M", 3);

  const Handle first = compiled(one.over(two.over(other))).handle;
  CHECK(compiled(one.over(two).over(other)).handle == first);
  CHECK(compiled(one.over(two).over(one.over(other))).handle == first);
  CHECK(kiln.service.stat("compiles") == 1);
  CHECK(compiled(one).handle == first);
  CHECK(compiled(two.over(one).over(other)).handle != first);
}

TEST_CASE("A layer may be empty, and an error in any layer is the compile's", "[layers]") {
  const Headers good = defining("n.h", "N", 1);
  CHECK(good.over({}).content() == good.content());
  CHECK(Headers{}.over(good).content() == good.content());
  CHECK(Headers{}.over({}).content() == nullptr);

  const Kiln kiln;
  const Headers bad{{"../out.h", ""}};
  for (const Headers& headers : {bad.over(good), good.over(bad), good.over(bad).over(good)}) {
    CHECK_THAT(error_of(kiln.compile({.headers = headers})).message, ContainsSubstring("../out.h"));
  }
}

TEST_CASE("A base is uploaded once for all its overlays and clients", "[layers]") {
  constexpr std::size_t library_bytes = 200'000;
  const Headers library = library_of(library_bytes);
  const Service service;
  std::atomic<std::size_t> sent = 0;
  const Relay relay{service, [&](const HttpRequest& request, const Relay::Forward& forward) {
                      sent += request.body.size();
                      return std::vector{to_string(forward(request))};
                    }};
  const auto bytes_for = [&](const CompileRequest& request) {
    CHECK_FALSE(Client{relay.settings()}.compile(request).value().cached);
    return sent.exchange(0);
  };

  CHECK(bytes_for(with_operator(1, library)) > library_bytes);
  CHECK(bytes_for(with_operator(2, library)) < 2000);
  CHECK(bytes_for(with_operator(3, defining("more.h", "M", 0).over(library))) < 2000);
  CHECK(bytes_for({.source = "#include <lib.h>", .headers = library, .options = {"-arch=sm_90"}}) <
        2000);
}

TEST_CASE("A base counts once among the requests that a client remembers", "[layers]") {
  const Headers library = library_of(limits::mib / 2);
  const auto handle = [](int number) { return Handle{sha256(std::to_string(number))}; };
  HandleCache handles{limits::mib};
  for (int i = 0; i < 40; ++i) handles.put_request(handle(i), with_operator(i, library));

  const auto oldest = std::get<CompileRequest>(handles.request(handle(0)).value());
  CHECK(oldest.headers.content()->digest == with_operator(0, library).headers.content()->digest);
  CHECK(layers_of(oldest.headers).front().content() == library.content());
}

TEST_CASE("Any number of layers can be stacked, and the large one is left as it is", "[layers]") {
  const Headers library = library_of(10'000);
  Headers stack = library.over(defining("lib.h", "LIB", 0));
  for (int i = 1; i <= 40; ++i) stack = defining(fmt::format("{}.h", i % 30), "N", i).over(stack);

  CHECK(layers_of(stack).at(1).content() == library.content());
  CHECK(Kiln{}.stored_number({.source = storing("LIB + N", "#include <lib.h>\n#include <3.h>\n"),
                              .headers = stack}) == 133);
}

TEST_CASE("Files that are replaced do not count against a limit", "[layers]") {
  Files files;
  for (std::size_t i = 0; i <= limits::table_entries / 2; ++i) files[std::to_string(i)];
  const Headers lower{files};
  files["0"] = "new";
  const Headers upper{files};

  CHECK(upper.over(lower).content()->digest == upper.content()->digest);
}

TEST_CASE("The service refuses more layers than a client sends", "[layers]") {
  const protocol::CompileInputs inputs{
      .options = {"-arch=sm_90"},
      .header_tree = BlobDigest{},
      .header_overlays = std::vector<BlobDigest>(protocol::most_header_layers)};

  const HttpResponse response =
      Service{}.http({"POST",
                      "/v1/compile",
                      encode(protocol::CompileRequest{inputs}),
                      {{"Content-Type", std::string{protocol::media_type}}}});

  CHECK_THAT(decode<Error>(response.body).value().message,
             ContainsSubstring("more layers of in-memory headers than the limit of 16"));
}

TEST_CASE("An explanation names the file of a layer that differs", "[layers]") {
  const Kiln kiln;
  const Headers library = library_of(10);
  kiln.compile(with_operator(1, library)).value();

  const auto differences = kiln.newcomer().explain(with_operator(2, library)).value().differences;

  REQUIRE(differences.size() == 1);
  CHECK(differences[0].subject == "op.h");
}

TEST_CASE("A working set replays each kernel with its own layers", "[layers]") {
  const Service service;
  ClientSettings settings = service.settings();
  settings.set = "operators";
  const auto request = [](int value, const char* arch) {
    CompileRequest kernel = with_operator(value, library_of(10));
    kernel.options = {arch};
    return kernel;
  };
  const Client first_run{settings};
  for (const int value : {1, 2}) first_run.compile(request(value, "-arch=sm_90")).value();

  const Client on_other_gpu{settings};
  on_other_gpu.compile(request(1, "-arch=sm_80")).value();

  REQUIRE(eventually([&] { return service.stat("guesses") == 1; }));
  CHECK(on_other_gpu.compile(request(2, "-arch=sm_80")).value().cached);
}

TEST_CASE("A service that is too old for layers gets them merged", "[layers][releases]") {
  const bool is_first_release = GENERATE(true, false);
  const Kiln kiln;
  const auto as_older = [&](HttpRequest request, const Relay::Forward& forward) {
    auto message = decode<protocol::CompileRequest>(request.body).value();
    const bool has_layers = !std::exchange(message.inputs.header_overlays, {}).empty();
    if (is_first_release) {  // It skips an unknown field, and takes an unknown type for JSON.
      request.body = encode(message);
      std::string& type = request.headers.at("Content-Type");
      if (type != protocol::media_type) type = "application/json";
    } else if (has_layers) {  // The others refuse an unknown field.
      request.body += encode(Words(20, "new"));
    }
    return std::vector{to_string(forward(request))};
  };
  const Relay relay{kiln.service, as_older};
  const CompileRequest request = with_operator(1, defining("op.h", "OP", 2).over(library_of(10)));

  const Handle handle = Client{relay.settings()}.compile(request).value().handle;

  CHECK(handle == kiln.compile(request).value().handle);
}

}  // namespace
}  // namespace kiln::test
