// What was built against the first release still works: a program with today's libkiln.so, and a
// client with today's service.

#include "core/base/codec.hpp"
#include "core/base/digest.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

std::string output_of(const char* program) {
  const Service service;
  const TempDir directory;
  directory.write("on_disk.h", "");
  const Finished finished =
      run({{bin_directory() / program}, {{"KILN_SERVER", service.address()}}, directory.path()});
  INFO(finished.err);
  REQUIRE(finished.status == 0);
  return finished.out;
}

TEST_CASE("A program built with the first release's headers works with today's libkiln.so",
          "[formats][abi]") {
  const std::string output = output_of("abi-program-0.1.0");

  CHECK(output == output_of("abi-program-now"));
  CHECK_THAT(
      output,
      ContainsSubstring("handle-gone 1\n") &&
          ContainsSubstring(" ./on_disk.h &total=total scale<float>=_Z5scaleIfEvPT_\n") &&
          ContainsSubstring("option -DNEW  -DNEW\n") &&
          ContainsSubstring(example::has_gpu() ? "launched _Z5scaleIfEvPT_ 4 1\n" : "no-gpu\n") &&
          ContainsSubstring("failed to compile 6\n"));
}

/// The messages of 0.1.0, as its client wrote and read them.
namespace first_release {

using Texts = std::vector<std::string>;

struct Record {
  Kind kind;
  std::string arch;
  std::string toolkit;
  BlobDigest blob;
  Texts kernels;
  LoweredNames names;
  Texts unresolved;
};

struct Product {
  Record record;
  std::string bytes;
};

struct Envelope {
  Texts blobs;
  bool wants_bytes;
  bool wants_dependencies;
};

struct CompileRequest {
  struct Inputs {
    std::string source;
    std::string program;
    std::string directory;
    Texts options;
    Texts names;
  } inputs;
  std::optional<BlobDigest> file_table;
  Envelope envelope;
};

struct FileState {
  std::uint8_t status;
  std::optional<BlobDigest> digest;
  std::uint32_t identity;
};

struct FileTable {
  std::map<std::string, FileState> files;
};

struct LinkRequest {
  struct Input {
    std::variant<Handle, BlobDigest> content;
    std::string label;
  };
  std::vector<Input> inputs;
  Texts options;
};

struct Answer {
  std::vector<Product> products;
  bool cached;
  std::string log;
  Texts options;
  Texts dependencies;
};

struct Need {
  Texts paths;
  std::vector<BlobDigest> blobs;
  bool ran_job;
};

using Reply = std::variant<Answer, Need>;

}  // namespace first_release

TEST_CASE("A client of the first release compiles, links and fetches with today's service",
          "[formats]") {
  using namespace first_release;
  namespace old = first_release;
  const Service service;
  const auto call = [&](const char* method, const std::string& route, const std::string& body) {
    const std::string type = "application/vnd.kiln.v1";
    const HttpResponse response =
        service.http({method, route, body, {{"Content-Type", type}, {"Accept", type}}});
    REQUIRE(response.status == 200);
    REQUIRE(response.headers.at("content-type") == type);
    return response.body;
  };
  const auto post = [&](const char* route, const auto& request) {
    return decode<Reply>(call("POST", route, encode(request))).value();
  };
  const std::string header = "#define GAIN 3\n";
  old::FileTable table;
  old::CompileRequest request{{.source = "#include \"gain.h\"\ntemplate <int N> __global__ void "
                                         "k(int* p) { *p = N * GAIN; }\n",
                               .options = {"-arch=sm_90", "-rdc=true"},
                               .names = {"k<2>"}}};
  const auto send_table = [&] {
    request.file_table = digest_of(encode(table));
    request.envelope = {{encode(table)}, true, true};
  };

  send_table();
  const Texts asked = std::get<Need>(post("/v1/compile", request)).paths;
  REQUIRE(contains(asked, "/kiln/source/gain.h"));
  for (const std::string& path : asked) table.files[path] = {};
  table.files["/kiln/source/gain.h"] = {1, digest_of(header), 1};
  send_table();
  CHECK(std::get<Need>(post("/v1/compile", request)).blobs == std::vector{digest_of(header)});
  request.envelope.blobs = {header};
  const auto compiled = std::get<Answer>(post("/v1/compile", request));
  CHECK(compiled.dependencies == Texts{"/kiln/source/gain.h"});

  // That client hashes its own encoding, so a record with a new field would lead it astray.
  const Handle part{sha256(encode(compiled.products.at(0).record))};
  const auto linked = std::get<Answer>(post("/v1/link", old::LinkRequest{{{part, "part"}}}));
  const Handle whole{sha256(encode(linked.products.at(0).record))};
  const auto product = decode<old::Product>(call("GET", "/v1/artifacts/" + to_string(whole), ""));
  CHECK(product.value().record.blob == digest_of(product->bytes));
  CHECK(product->record.names == LoweredNames{{"k<2>", "_Z1kILi2EEvPi"}});
}

}  // namespace
}  // namespace kiln::test
