// The service without its HTTP server, so that a test can keep the threads for uploads busy.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "cache/sets/working_sets.hpp"
#include "core/base/codec.hpp"
#include "core/source/file_table.hpp"
#include "service/resolve/backend.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {
namespace {

namespace asio = boost::asio;

/// The request brings its file table and its header, as the last round of a client does.
protocol::CompileRequest with_header(std::string text, const std::string& unrelated_path = "/a") {
  const FileTable table{
      {{"/include/h.h", {FileState::Status::found, digest_of(text), 1}}, {unrelated_path, {}}}};
  return {.inputs = {.source = "#include \"/include/h.h\"\n", .options = {"-arch=sm_90"}},
          .file_table = digest_of(encode(table)),
          .envelope = {.blobs = {encode(table), std::move(text)}}};
}

struct Node {
  explicit Node(std::uint64_t capacity_bytes = StoreSettings{}.capacity_bytes)
      : store{Store::open({directory / "data", capacity_bytes}).value()} {
    backend.toolkits.start().value();
  }

  std::future<Result<Resolution>> start(const protocol::CompileRequest& message) {
    const JobKind& kind = job_kind("compile");
    JobRequest& request =
        *requests.emplace_back(kind.read_request(kind, encode(message), Encoding::binary));
    return asio::co_spawn(io, backend.resolver.resolve(requester, request), asio::use_future);
  }

  /// Nothing is written until the promise is set or destroyed.
  std::promise<void> stall_writes() {
    std::promise<void> disk_is_free;
    const std::shared_future<void> slow_write = disk_is_free.get_future();
    for (int i = 0; i < 16; ++i) {
      asio::post(backend.writer.threads(), [slow_write] { slow_write.wait(); });
    }
    return disk_is_free;
  }

  const TempDir directory;
  const std::unique_ptr<Store> store;
  WorkingSets sets{*store, nullptr, [](const std::string&) {}};
  Activity activity;
  BodyMemory memory{1024 * limits::mib};
  const WorkerSettings workers{.program = bin_directory() / "kiln-worker",
                               .toolkits = {toolkit_directory()}};
  Backend backend{workers, *store, nullptr, sets, activity};
  const Requester requester{{"default"}, {}, memory};
  std::vector<std::unique_ptr<JobRequest>> requests;
  asio::thread_pool io{1};
};

bool is_cached(const Result<Resolution>& resolution) {
  return std::get<protocol::Answer>(resolution.value().reply).cached;
}

TEST_CASE("A hit from the disk does not wait for the uploads of others", "[uploads]") {
  Node node;
  const std::string kernel = "__global__ void k() {}\n";
  REQUIRE_FALSE(is_cached(node.start(with_header(kernel)).get()));

  std::promise<void> disk_is_free = node.stall_writes();
  std::vector<std::future<Result<Resolution>>> misses(8);
  for (std::size_t i = 0; i < misses.size(); ++i) {
    misses[i] = node.start(
        with_header(fmt::format("{}// {}{}\n", kernel, i, std::string(large_body_bytes, 'x'))));
  }
  // With a new file table, it is not answered from memory and has an upload of its own.
  auto hit = node.start(with_header(kernel, "/b"));

  CHECK(hit.wait_for(patience) == std::future_status::ready);
  CHECK(node.activity.history().back().misses == 1);
  disk_is_free.set_value();
  CHECK(is_cached(hit.get()));
  for (auto& miss : misses) CHECK_FALSE(is_cached(miss.get()));
}

TEST_CASE("Files too large for the store are refused however slow its writes are", "[uploads]") {
  Node node{4 * limits::mib};
  std::mt19937 random{1};
  std::vector<std::string> headers(8, std::string(limits::mib / 2, ' '));
  FileTable table;
  for (std::string& header : headers) {
    std::ranges::generate(header, [&] { return static_cast<char>(random()); });
    const auto number = static_cast<std::uint32_t>(table.files.size() + 1);
    table.files[fmt::format("/{}.h", number)] = {FileState::Status::found, digest_of(header),
                                                 number};
  }

  const std::promise<void> disk_is_free = node.stall_writes();
  std::optional<Error> refusal;
  for (const std::string& header : headers) {
    auto round = node.start({.inputs = {.source = "\n", .options = {"-arch=sm_90"}},
                             .file_table = digest_of(encode(table)),
                             .envelope = {.blobs = {encode(table), header}}});
    REQUIRE(round.wait_for(patience) == std::future_status::ready);
    if (const auto resolution = round.get(); !resolution) refusal = resolution.error();
  }

  REQUIRE(refusal);
  CHECK(refusal->code == ErrorCode::too_large);
}

}  // namespace
}  // namespace kiln::test
