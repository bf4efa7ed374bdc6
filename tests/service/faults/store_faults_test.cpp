#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/flood.hpp"
#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

bool is_writable(const Service& service) {
  return service.metric("kiln_store_writable") == 1;
}

fs::path largest_file(const Service& service, std::string_view name_part) {
  fs::path largest;
  for (const auto& file : fs::directory_iterator{service.data_directory() / "db"}) {
    if (file.path().filename().native().find(name_part) == std::string::npos) continue;
    if (largest.empty() || file.file_size() > fs::file_size(largest)) largest = file;
  }
  REQUIRE_FALSE(largest.empty());
  return largest;
}

void flip_bytes(const fs::path& file) {
  std::string bytes = read(file);
  for (std::size_t at = bytes.size() / 8; at < bytes.size() / 2; at += 97) bytes[at] ^= 0x10;
  write_file(file, bytes).value();
}

void set_writable(const fs::path& directory, fs::perm_options change) {
  fs::permissions(directory, fs::perms::owner_write, change);
  for (const auto& entry : fs::recursive_directory_iterator{directory}) {
    fs::permissions(entry, fs::perms::owner_write, change);
  }
}

/// Writes past this size fail in the service as on a full disk, and need no mount.
void limit_file_size(const Service& service, rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  REQUIRE(::prlimit(service.pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
}

/// After a restart, so that nothing comes from memory.
bool has_stored(Service& service, const MarkedKernels& kernels, unsigned first, unsigned end) {
  service.restart();
  CHECK(kernels.faults(service.settings(), first, end) == "");
  return service.stat("compiles") == 0;
}

}  // namespace

TEST_CASE("A service starts on damaged files, says so, and serves no wrong byte", "[faults]") {
  const auto [file, damage] = GENERATE(table<std::string, std::string>({{".sst", "flip"},
                                                                        {".sst", "cut"},
                                                                        {"MANIFEST", "flip"},
                                                                        {"MANIFEST", "cut"},
                                                                        {".log", "flip"}}));
  CAPTURE(file, damage);
  Service service;
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(service.settings(), 0, 3) == "");
  // An orderly stop leaves nothing in the log.
  if (file == ".log") service.kill();
  service.stop();
  const fs::path victim = largest_file(service, file);
  if (damage == "flip") flip_bytes(victim);
  if (damage == "cut") fs::resize_file(victim, fs::file_size(victim) / 2);

  service.restart();

  CHECK(kernels.faults(service.settings(), 0, 3) == "");
  CHECK(eventually([&] { return service.log().find("set aside") != std::string::npos; }));
  CHECK_THAT(service.log(), ContainsSubstring((service.data_directory() / "damaged").string()));
  REQUIRE(eventually([&] { return is_writable(service); }));
  CHECK(kernels.faults(service.settings(), 3, 4) == "");
  CHECK(has_stored(service, kernels, 3, 4));
}

TEST_CASE("Callers get their kernels while the disk is full, and storing resumes", "[faults]") {
  Service service;
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(service.settings(), 0, 1) == "");

  limit_file_size(service, 1);
  CHECK(kernels.faults(service.settings(), 0, 3) == "");
  const auto part = Client{service.settings()}.compile(kernels.request(3, Kind::ltoir)).value();
  const Client other{service.settings()};
  CHECK(kernels.fault_in(other, other.link({.inputs = {part}}), 3) == "");
  CHECK_FALSE(is_writable(service));

  limit_file_size(service, RLIM_INFINITY);
  REQUIRE(eventually([&] { return is_writable(service); }));
  CHECK(kernels.faults(service.settings(), 4, 5) == "");
  CHECK(has_stored(service, kernels, 0, 1));
  CHECK(has_stored(service, kernels, 4, 5));
}

TEST_CASE("A service starts on a read-only directory, and stores again once it may", "[faults]") {
  // Or else a service that root starts could write all the same.
  if (::geteuid() == 0) REQUIRE(::prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0);
  Service service;
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(service.settings(), 0, 1) == "");
  service.stop();

  set_writable(service.data_directory(), fs::perm_options::remove);
  CHECK(has_stored(service, kernels, 0, 1));
  CHECK(kernels.faults(service.settings(), 1, 2) == "");
  CHECK_FALSE(is_writable(service));
  CHECK_THAT(service.log(), ContainsSubstring("cannot be written"));

  set_writable(service.data_directory(), fs::perm_options::add);
  REQUIRE(eventually([&] { return is_writable(service); }));
  CHECK(kernels.faults(service.settings(), 2, 3) == "");
  CHECK(has_stored(service, kernels, 2, 3));
}

TEST_CASE("A client makes an evicted handle again while it knows the request", "[faults]") {
  Service service{{"--cache-size", "1M"}};
  MarkedKernels kernels;
  const Client client{service.settings()};
  const auto part = [&](unsigned number) {
    return client.compile(kernels.request(number, Kind::ltoir)).value();
  };
  const Artifact fetched = part(0);
  const Artifact linked = part(1);
  const Artifact partial =
      client.link({.inputs = {part(2)}, .options = {"-r"}, .emit = Kind::ltoir}).value();
  const Artifact outdated = part(3);

  flood(service);
  CHECK(service.stat("bytes") <= service.stat("capacity_bytes"));
  const auto gone = error_of(Client{service.settings()}.bytes(fetched.handle));
  CHECK(gone.code == ErrorCode::handle_gone);

  std::vector<std::future<Result<std::string>>> fetches(4);
  for (auto& fetch : fetches) {
    fetch = std::async(std::launch::async, [&] { return client.bytes(fetched.handle); });
  }
  for (auto& fetch : fetches) CHECK_FALSE(fetch.get().value().empty());
  const auto whole = client.link({.inputs = {linked, partial}});
  CHECK(kernels.fault_in(client, whole, 1) == "");
  CHECK(kernels.fault_in(client, whole, 2) == "");

  kernels.set_mark("edited");
  CHECK(error_of(client.bytes(outdated.handle)).code == ErrorCode::handle_gone);
}

TEST_CASE("An answer is not repeated from memory once the store has lost its handle", "[faults]") {
  const Service service{{"--cache-size", "1M"}};
  const MarkedKernels kernels;
  const auto compile = [&] { return Client{service.settings()}.compile(kernels.request(0)); };
  const Handle handle = compile().value().handle;
  REQUIRE(compile().value().cached);
  flood(service);
  REQUIRE(service.get("/v1/records/" + to_string(handle)).status == 404);

  const auto again = compile();

  CHECK_FALSE(again.value().cached);
  CHECK(kernels.fault_in(Client{service.settings()}, again, 0) == "");
}

TEST_CASE("A handle that was just given out outlasts older entries in a flooded store",
          "[faults]") {
  Service service{{"--cache-size", "1M"}};
  const MarkedKernels kernels;
  const auto compile = [&](unsigned number) {
    return Client{service.settings()}.compile(kernels.request(number));
  };
  const Handle unused = compile(0).value().handle;
  compile(1).value();
  flood(service, 10);
  service.restart();  // For ten seconds, the answer would come from memory.
  const auto given = compile(1);
  REQUIRE(given.value().cached);

  flood(service, 10);

  CHECK(service.get("/v1/records/" + to_string(unused)).status == 404);
  CHECK(kernels.fault_in(Client{service.settings()}, given, 1) == "");
}

}  // namespace kiln::test
