// What a release stored has to open in every later one. Each folder beside this file holds a data
// directory and an export as that release wrote them, and is never changed.

#include <map>

#include "cache/sets/set_archive.hpp"
#include "core/base/version.hpp"
#include "kiln/client.hpp"
#include "tests/support/flood.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

// Of the two compiles and the link below. Another key makes every user's cache a miss.
const Texts fixed_keys{
    "761f3d066eaa49570d2ddf127ffbb5a744e1820afad8b0a5347543b1786fba5e",
    "b8498387dfad83d266e1c67923c081cf7726740dccb03a61c51f00ad467843fd",
    "b39da0143d20d29c6fe727496e4325b8b1dfbf7ef93a764d68136ffa7b374367",
};
// The same in every release so far.
const Texts fixed_handles{
    "kiln:606810c5fc70a79e1af1a152a5865d32018fe9217f4edf5d7bf1ea79de25a077",
    "kiln:b24196380dc59a0b43e287e325bc1d98a2c1ed88badc2179292fd28ec3242a17",
    "kiln:21ce1c964161bc2b561060292713cdf726de0b423f547e2a7158a7648bfde6cb",
};

fs::path samples_of(std::string_view release) {
  return source_directory() / "tests/formats" / release;
}

/// With the toolkit whose build is pinned, since that is part of every key.
Service service_on(const fs::path& data) {
  return Service{
      {"--data", data, "--cache-size", "4M", "--toolkit", source_directory() / ".env/cuda-12.9"}};
}

/// Compiles with headers on disk and in memory, links, and fails once. Gives the handles.
Texts use(const Service& service, std::string set = {}) {
  const TempDir checkout;
  checkout.write("include/gain.h", "__device__ float gain();\n");
  ClientSettings settings = service.settings();
  settings.set = std::move(set);
  const Client client{settings};

  const auto kernel = client
                          .compile({.source = "#include <gain.h>\ntemplate <class T> __global__ "
                                              "void scale(T* x) { *x *= gain(); }\n",
                                    .path = checkout / "scale.cu",
                                    .names = {"scale<float>"},
                                    .options = {"-arch=sm_90", "-std=c++17", "-DUNUSED=1", "-I",
                                                checkout / "include"},
                                    .emit = Kind::ltoir})
                          .value();
  const auto function =
      client
          .compile(
              {.source =
                   "#include \"value.h\"\n__device__ float gain() { int unused; return value; }\n",
               .path = checkout / "gain.cu",
               .headers = {{"value.h", "constexpr float value = 3;\n"}},
               .options = {"-arch=sm_90", "-rdc=true"},
               .emit = Kind::ltoir})
          .value();
  const auto linked = client.link({.inputs = {kernel, function}}).value();

  CHECK_THAT(function.log, ContainsSubstring("never referenced"));
  CHECK(linked.names == LoweredNames{{"scale<float>", "_Z5scaleIfEvPT_"}});
  CHECK(Client{service.settings()}.bytes(linked.handle).value().starts_with("\177ELF"));
  return {to_string(kernel.handle), to_string(function.handle), to_string(linked.handle)};
}

Error fail(const Service& service) {
  return error_of(
      Client{service.settings()}.compile({.source = "#error stored", .options = {"-arch=sm_90"}}));
}

std::map<fs::path, std::string> content_of(const fs::path& directory) {
  std::map<fs::path, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator{directory}) {
    files[entry] = entry.is_regular_file() ? read(entry) : "";
  }
  return files;
}

}  // namespace

TEST_CASE("Keys and handles are those that this release fixed", "[formats]") {
  const TempDir data;
  const Service service = service_on(data.path());

  CHECK(use(service, "sample") == fixed_handles);

  const SetArchive archive = read_archive(service.get("/v1/sets/sample/export").body).value();
  Texts keys;
  for (const auto& entry : archive.entries) keys.insert(keys.begin(), to_hex(entry.member.key));
  CHECK(keys == fixed_keys);
}

void check_stored_handles(const Service& service) {
  const Client client{service.settings()};
  std::vector<LinkInput> parts;
  for (const std::string& handle : fixed_handles) {
    CHECK(client.bytes(parse_handle(handle).value()).has_value());
    parts.emplace_back(parse_handle(handle).value());
  }
  parts.pop_back();
  const Artifact linked = client.link({.inputs = parts}).value();
  CHECK((linked.cached && to_string(linked.handle) == fixed_handles.back()));
}

TEST_CASE("The first release's store keeps its handles, pins and sets, but compiles again",
          "[formats]") {
  const TempDir data;
  fs::copy(samples_of("0.1.0") / "data", data.path(), fs::copy_options::recursive);
  const Service service = service_on(data.path());

  check_stored_handles(service);
  CHECK_THAT(service.get("/v1/sets").body,
             ContainsSubstring(R"({"name":"sample","results":3,"pinned":true})"));
  CHECK(read_archive(service.get("/v1/sets/sample/export").body).value().entries.size() == 3);

  CHECK(use(service, "sample") == fixed_handles);
  CHECK_THAT(fail(service).log, ContainsSubstring("stored"));
  CHECK(service.stat("compiles") == 3);

  CHECK(service.post("/v1/sets/sample/pin", "").status == 200);
  flood(service);
  check_stored_handles(service);
  CHECK_FALSE(fs::exists(data / "damaged"));
}

TEST_CASE("The first release's export brings its handles, and no compile's result", "[formats]") {
  const TempDir data;
  const Service service = service_on(data.path());

  CHECK_THAT(service.post("/v1/sets", read(samples_of("0.1.0") / "sample.set")).body,
             ContainsSubstring(R"("imported":3,"without_toolkit":0,"of_other_release":3)"));

  check_stored_handles(service);
  CHECK(use(service, "sample") == fixed_handles);
  CHECK(service.stat("compiles") == 2);
}

// Its compiles had other stand-ins, so they are made again. Its link had none.
TEST_CASE("The store of 0.2.0 serves its link and pins, and nothing that is out of date",
          "[formats]") {
  const TempDir data;
  fs::copy(samples_of("0.2.0") / "data", data.path(), fs::copy_options::recursive);
  const Service service = service_on(data.path());

  CHECK(use(service) == fixed_handles);
  CHECK_THAT(fail(service).log, ContainsSubstring("stored"));

  CHECK(service.stat("compiles") == 3);
  CHECK(service.stat("links") == 0);
  CHECK_THAT(service.get("/v1/sets").body,
             ContainsSubstring(R"({"name":"sample","results":3,"pinned":true})"));
  CHECK(Retirements{data / "retired", {}}.is_retired({"default"}, {}, {}));
  CHECK_FALSE(fs::exists(data / "damaged"));
}

TEST_CASE("The export of 0.2.0 brings its link, and no compile of older stand-ins", "[formats]") {
  const TempDir data;
  const Service service = service_on(data.path());

  CHECK(service.post("/v1/sets", read(samples_of("0.2.0") / "sample.set")).status == 200);

  CHECK(use(service) == fixed_handles);
  CHECK(service.stat("compiles") == 2);
  CHECK(service.stat("links") == 0);
}

TEST_CASE("kilnd refuses a store of a newer format, and leaves it untouched", "[formats]") {
  const TempDir data;
  fs::copy(samples_of("0.1.0") / "data", data.path(), fs::copy_options::recursive);
  fs::rename(data / "format-1", data / "format-99");
  const auto before = content_of(data.path());

  CHECK_THROWS_WITH(service_on(data.path()),
                    ContainsSubstring("a newer Kiln wrote it in format 99"));

  CHECK((content_of(data.path()) == before));
}

// Run once for a release that changes a format: build/bin/test-formats '[record]'
TEST_CASE("Samples of this release's formats are written", "[.record]") {
  const fs::path samples = samples_of(kiln_version());
  REQUIRE(fs::create_directory(samples));
  Service service = service_on(samples / "data");
  REQUIRE(service.post("/v1/clear", "").status == 200);
  use(service, "sample");
  fail(service);

  REQUIRE(service.post("/v1/sets/sample/pin", "").status == 200);
  write_file(samples / "sample.set", service.get("/v1/sets/sample/export").body).value();
  CHECK(service.stop() == 0);
}

}  // namespace kiln::test
