// `./dev soak` runs this: a fleet under mixed load, with a fault every few seconds.

#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <thread>

#include "tests/support/cluster.hpp"
#include "tests/support/flood.hpp"
#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/process_tree.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Callers who mostly ask for recent kernels again, as short-lived programs do.
class Callers {
 public:
  explicit Callers(ClientSettings settings) : settings_{std::move(settings)} {
    for (unsigned seed = 0; seed < 3; ++seed) {
      threads_.emplace_back([this, seed](const std::stop_token& stop) { work(seed, stop); });
    }
  }

  std::uint64_t calls() const { return calls_; }

  std::string stop() {
    threads_.clear();
    return faults_;
  }

 private:
  void work(unsigned seed, const std::stop_token& stop) {
    std::mt19937 random{seed};
    MarkedKernels edited;
    while (!stop.stop_requested()) {
      ClientSettings settings = settings_;
      if (random() % 200 == 0) settings.set = fmt::format("set {}", newest_ / 100);
      const Client client{settings};
      for (int step = 0; step < 10; ++step, ++calls_) {
        const std::string fault = call(client, random, edited);
        std::this_thread::sleep_for(30ms);
        const std::scoped_lock lock{mutex_};
        faults_ += fault;
      }
    }
  }

  std::string call(const Client& client, std::mt19937& random, MarkedKernels& edited) {
    const auto choice = random() % 100;
    const unsigned number =
        choice == 0 ? ++newest_ : newest_ - static_cast<unsigned>(random() % 20);
    if (choice < 80) return kernels_.faults(client, number, number + 1);
    if (choice < 85) {
      edited.set_mark(fmt::format("edit {}", random() % 3));
      return edited.faults(client, 0, 1);
    }
    if (choice < 88) {
      const auto broken = client.compile(
          {.source = fmt::format("oops{}", number / 20), .options = {"-arch=sm_90"}});
      return !broken && broken.error().code == ErrorCode::compile_error ? "" : "no compile error\n";
    }
    const auto part = client.compile(kernels_.request(number / 10, Kind::ltoir));
    return kernels_.fault_in(client, part ? client.link({.inputs = {*part}}) : part, number / 10);
  }

  const ClientSettings settings_;
  const MarkedKernels kernels_;
  std::atomic<unsigned> newest_ = 20;
  std::atomic<std::uint64_t> calls_ = 0;
  std::mutex mutex_;
  std::string faults_;
  std::vector<std::jthread> threads_;
};

void damage_tables(const Service& service) {
  for (const auto& file : std::filesystem::directory_iterator{service.data_directory() / "db"}) {
    if (file.path().extension() != ".sst") continue;
    std::string bytes = read(file);
    for (std::size_t at = 0; at < bytes.size() / 2; at += 50'000) bytes[at] ^= 1;
    write_file(file.path(), bytes).value();
  }
}

/// The first node runs throughout, so that whatever it leaks adds up.
std::vector<std::function<void()>> faults_for(Cluster& cluster) {
  Service& steady = cluster.nodes[0];
  Service& victim = cluster.nodes[1];
  ValkeyServer& valkey = cluster.valkey;
  return {
      [&] { flood(steady); },
      [&] {
        victim.kill();
        victim.restart();
      },
      [&] {
        for (const pid_t worker : children_of(steady.pid())) ::kill(worker, SIGKILL);
        // Its successor starts at the next job, which must come before the limit on file size
        // below: unlike a full disk, that would also hit the template's files in memory.
        CHECK(MarkedKernels{std::to_string(std::random_device{}())}.faults(steady.settings(), 0,
                                                                           1) == "");
      },
      [&] { valkey.restart(); },
      [&] {
        for (const rlim_t bytes : {rlim_t{1}, RLIM_INFINITY}) {
          const rlimit limit{bytes, RLIM_INFINITY};
          REQUIRE(::prlimit(steady.pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
          std::this_thread::sleep_for(3s);
        }
      },
      [&] {
        valkey.process().signal(SIGSTOP);
        std::this_thread::sleep_for(3s);
        valkey.process().signal(SIGCONT);
      },
      [&] {
        victim.stop();
        damage_tables(victim);
        victim.restart();
      },
      [&] {
        const std::string request =
            to_string(HttpRequest{"POST", "/v1/compile", std::string(5000, ' ')});
        for (std::size_t sent = 1; sent < request.size(); sent += 50) {
          HttpClient{steady.address()}.send(request.substr(0, sent));
        }
      },
  };
}

/// Of the samples in one of the four quarters of the run.
std::uint64_t median(const std::vector<std::uint64_t>& samples, std::size_t quarter) {
  const auto edge = [&](std::size_t at) {
    return samples.begin() + static_cast<std::ptrdiff_t>(samples.size() * at / 4);
  };
  std::vector<std::uint64_t> part{edge(quarter - 1), edge(quarter)};
  std::ranges::sort(part);
  return part.at(part.size() / 2);
}

}  // namespace

TEST_CASE("Under mixed load and faults no byte is wrong, and nothing grows", "[.soak]") {
  const char* length = std::getenv("KILN_TEST_SOAK_MINUTES");
  const std::chrono::minutes minutes{length ? std::stoi(length) : 20};
  Cluster cluster{2, {"--cache-size", "4M", "--shared-timeout", "1s"}};
  const Service& steady = cluster.nodes[0];
  const auto faults = faults_for(cluster);
  Callers callers{cluster.settings()};

  std::vector<std::uint64_t> memory;
  std::vector<std::uint64_t> descriptors;
  std::vector<std::uint64_t> disk;
  for (const auto start = Clock::now(); Clock::now() < start + minutes;) {
    faults[memory.size() % faults.size()]();
    std::this_thread::sleep_for(6s);
    memory.push_back(state_of(steady.pid()).value().resident_bytes);
    descriptors.push_back(open_descriptors(steady.pid()));
    disk.push_back(steady.stat("disk_bytes"));
    if (memory.size() % faults.size() != 0) continue;
    std::cout << (Clock::now() - start) / 1s << " s: " << callers.calls() << " calls, "
              << memory.size() << " faults; first node: " << steady.stat("compiles")
              << " compiles, " << steady.stat("evictions") << " evictions, " << memory.back() / 1024
              << " KiB resident, " << descriptors.back() << " descriptors, " << disk.back() / 1024
              << " KiB on disk\n"
              << std::flush;
  }

  CHECK(callers.stop() == "");
  // The caches in memory fill during the first quarter.
  CHECK(median(memory, 4) <= median(memory, 2) * 11 / 10);
  CHECK(median(descriptors, 4) <= median(descriptors, 2) * 11 / 10);
  CHECK(median(disk, 4) <= 2 * steady.stat("capacity_bytes"));
  CHECK(eventually(
      [&] { return steady.stat("running") == 0 && descendants_of(steady.pid()).size() <= 3; }));
}

}  // namespace kiln::test
