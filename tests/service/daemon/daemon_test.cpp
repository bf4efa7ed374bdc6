// kilnd as a process: its settings, its sockets, its start and its end.

#include <sys/socket.h>

#include <csignal>
#include <latch>
#include <set>
#include <thread>

#include "client/transport/connection.hpp"
#include "core/net/socket_address.hpp"
#include "core/system/home.hpp"
#include "service/daemon/resources.hpp"
#include "service/daemon/settings.hpp"
#include "service/daemon/units.hpp"
#include "tests/service/calls.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using limits::mib;

constexpr std::string_view json_type = "application/json";

fs::path socket_of(const Service& service) {
  return service.address().substr(std::string_view{"unix:"}.size());
}

/// A compile that the service has taken on, and whose body it waits for.
HttpClient compile_under_way(const Service& service) {
  const HttpRequest request = with(compile(tiny_kernel), "Expect", "100-continue");
  const std::string text = to_string(request);
  HttpClient client{service.address()};
  client.send(text.substr(0, text.size() - request.body.size()));
  REQUIRE(client.receive().status == 100);
  return client;
}

/// 0 if the call fails.
std::int64_t pid_behind(Connection& connection) {
  const auto stats = connection.call({.target = "/v1/stats", .media_type = json_type});
  return stats ? json::parse(*stats).at("pid").as_int64() : 0;
}

Result<std::string> compile_through(Connection& connection) {
  return connection.call({Method::post, "/v1/compile", compile(tiny_kernel).body, json_type});
}

}  // namespace

TEST_CASE("A flag outranks the environment, and that the configuration file", "[http][daemon]") {
  const TempDir directory;
  const auto config = directory.write("kilnd.toml",
                                      "\xEF\xBB\xBF# Saved on Windows.\r\nworkers = 5\r\n"
                                      "queue = 6\r\ncache-size = \"1.5G\"  # Enough.\r\n");
  const Service service{{"--workers", "1"},
                        {{"KILND_CONFIG", config}, {"KILND_WORKERS", "3"}, {"KILND_QUEUE", "4"}}};

  CHECK(service.stat("workers") == 1);
  CHECK(service.stat("queue_capacity") == 4);
  CHECK(service.stat("capacity_bytes") == 1536 * mib);
}

TEST_CASE("Every flag is also a variable and a line of the file, and is in the manual",
          "[http][daemon]") {
  const TempDir directory;
  const std::string kilnd = bin_directory() / "kilnd";
  const std::string manual = read(source_directory() / "docs/configuration.md");
  const std::string help = run({{kilnd, "--help"}}).out;
  std::set<std::string> names;
  for (const std::string_view line : split(help, '\n')) {
    const auto words = split(line, ' ');
    if (!words.empty() && words[0].starts_with("--") && line.find("--") < 12) {
      names.emplace(words[0].substr(2));
    }
  }
  names.erase("version");
  names.erase("config");
  REQUIRE(names.size() > 20);

  for (const std::string& name : names) {
    CHECK_THAT(manual, ContainsSubstring("`--" + name));
    // Those that take any text are tried below.
    if (name == "toolkit" || name == "allow-host") continue;
    const auto config = directory.write("config", name + " = [\"?\", \"?\"]\n");
    CHECK_THAT(run({{kilnd, "--config", config}}).err, ContainsSubstring(name + " in "));
  }
  const auto config = directory.write("config", "toolkit = [\"/no/cuda\"]\n");
  CHECK_THAT(refused_start({"--config", config}).err, ContainsSubstring("/no/cuda"));

  const Service service{{"--listen", "127.0.0.1:0"},
                        {{"KILND_ALLOW_HOST", "a.example, b.example"}}};
  CHECK(service.http(with({.target = "/v1/stats"}, "Host", "b.example")).status == 200);
}

TEST_CASE("A wrong setting is refused with its value and where it came from", "[http][daemon]") {
  const TempDir directory;
  const auto complaint = [](std::vector<std::string> flags) {
    const Finished finished = refused_start(std::move(flags));
    CHECK(finished.status == 2);
    return finished.err;
  };

  CHECK_THAT(complaint({"--cache-size", "lots"}),
             ContainsSubstring("--cache-size") && ContainsSubstring("lots"));
  CHECK_THAT(complaint({"--workers", "0"}), ContainsSubstring("from 1 to"));
  CHECK_THAT(complaint({"--listen", "8080"}), ContainsSubstring("HOST:PORT"));
  CHECK_THAT(complaint({"--wrokers", "1"}), ContainsSubstring("--wrokers"));
  CHECK_THAT(complaint({"--tls-cert", "c"}), ContainsSubstring("--tls-key"));
  CHECK_THAT(complaint({"--config", directory / "absent"}), ContainsSubstring("absent"));
  CHECK_THAT(complaint({"--config", directory.write("config", "wrokers = 1\n")}),
             ContainsSubstring("unknown setting") && ContainsSubstring("wrokers"));
  CHECK_THAT(run({{bin_directory() / "kilnd"}, {{"KILND_JOB_TIMEOUT", "soon"}}}).err,
             ContainsSubstring("KILND_JOB_TIMEOUT") && ContainsSubstring("soon"));
}

TEST_CASE("The example configuration is one that kilnd takes", "[http][daemon]") {
  const std::string example = source_directory() / "deploy/kilnd.toml";
  const Settings settings = read_settings(std::array{"kilnd", "--config", example.c_str()}).value();

  CHECK(reaches_network(settings));
  CHECK(settings.access.tokens_file == "/etc/kiln/tokens");
  CHECK(settings.workers.sandbox == SandboxMode::require);
}

TEST_CASE("Sizes and times are read as people write them", "[http][daemon]") {
  CHECK(parse_size("4096").value() == 4096);
  for (const char* text : {"1.5G", "1536m", "1.5 GiB", "1.5gb", "1536Mi"}) {
    CHECK(parse_size(text).value() == 1536 * mib);
  }
  for (const char* text : {"90", "90s", "1.5m", "90000ms", "0.025h"}) {
    CHECK(parse_duration(text).value() == 90s);
  }
  for (const char* text :
       {"", "0", "-1", "nan", "inf", "1e3", "1,5", "5x", "99999999999999999999"}) {
    CHECK_FALSE(parse_size(text));
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("The number of workers follows a container's limits", "[http][daemon]") {
  const TempDir root;
  const Resources machine{64, 256 * 1024 * mib};

  SECTION("under cgroup v2, where a parent may have the tighter one") {
    root.write("proc/self/cgroup", "0::/pods/kiln\n");
    root.write("sys/fs/cgroup/pods/memory.max", "4294967296\n");
    root.write("sys/fs/cgroup/pods/kiln/memory.max", "max\n");
    root.write("sys/fs/cgroup/pods/kiln/cpu.max", "750000 100000\n");
  }
  SECTION("under cgroup v1") {
    root.write("proc/self/cgroup", "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4294967296\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "750000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  }
  const Resources resources = within_cgroups(machine, root.path());

  CHECK(resources.cores == 8);
  CHECK(default_workers(resources) == 3);
  CHECK(default_workers(machine) == 64);
  CHECK(default_workers({64, mib}) == 1);
}

TEST_CASE("The Unix socket is its owner's alone, whatever the umask", "[http][daemon]") {
  const TempDir home;
  const Process kilnd{{{"sh", "-c", R"(umask 0 && exec "$0")", bin_directory() / "kilnd"},
                       {{"KILN_HOME", home.path()}, {"KILND_WORKERS", "1"}}}};
  REQUIRE(eventually([&] { return !kilnd.out().empty(); }));
  const std::string socket = Home{home.path()}.socket();

  CHECK(kilnd.out() == "unix:" + socket + "\n");
  CHECK(fs::status(socket).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("SIGTERM lets requests under way finish, and turns new ones away", "[http][daemon]") {
  Service service{{"--listen", "127.0.0.1:0"}};
  HttpClient idle{service.address()};
  REQUIRE(idle.call({.target = "/readyz"}).status == 200);
  HttpClient working = compile_under_way(service);

  service.process().signal(SIGTERM);
  REQUIRE(eventually([&] { return service.get("/readyz").status == 503; }));
  CHECK(service.get("/healthz").status == 200);
  CHECK_THAT(problem(service.http(compile(tiny_kernel))), is("503 busy", "stopping"));
  CHECK(idle.receive().status == 0);

  SECTION("until they have their answers") {
    working.send(compile(tiny_kernel).body);
    CHECK(answer(working.receive())["cached"] == false);
  }
  SECTION("or a second signal comes") {
    service.process().signal(SIGINT);
    CHECK(working.receive().status == 0);
  }
  CHECK(service.process().wait().status == 0);
}

TEST_CASE("A job that outlasts --drain-timeout does not hold up the stop", "[http][daemon]") {
  Service service{{"--drain-timeout", "50ms"}};
  HttpClient waiting = begin(service, endless_compile());
  REQUIRE(comes_to(service, "running", 1));

  CHECK(service.stop() == 0);
  CHECK(waiting.receive().status == 0);
  CHECK_FALSE(fs::exists(socket_of(service)));
}

TEST_CASE("systemd is told when the service is ready", "[http][daemon]") {
  const TempDir directory;
  const std::string path = directory / "notify";
  const Descriptor systemd{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  REQUIRE(::bind(systemd.get(), UnixAddress::of(path)->get(), UnixAddress::size) == 0);

  const Service service{{}, {{"NOTIFY_SOCKET", path}}};

  REQUIRE(service.get("/readyz").status == 200);
  std::array<char, 64> message{};
  CHECK(::recv(systemd.get(), message.data(), message.size() - 1, MSG_DONTWAIT) > 0);
  CHECK(std::string{message.data()} == "READY=1");
}

TEST_CASE("A second service cannot take the first one's directory, socket or port",
          "[http][daemon][faults]") {
  const TempDir directory;
  const Service first{
      {"--listen", "unix:" + (directory / "s").string(), "--listen", "127.0.0.1:0"}};
  const std::string port = first.addresses()[1].substr(std::string_view{"http://"}.size());
  const auto complaint = [](std::vector<std::string> flags) {
    const Finished second = refused_start(std::move(flags));
    CHECK(second.status == 1);
    return second.err;
  };

  CHECK_THAT(complaint({"--data", first.data_directory()}),
             ContainsSubstring(first.data_directory()) && ContainsSubstring("another"));
  CHECK_THAT(complaint({"--listen", first.address()}), ContainsSubstring("another service"));
  CHECK_THAT(complaint({"--listen", port}), ContainsSubstring("in use"));
  CHECK_THAT(complaint({"--listen", "unix:" + directory.write("notes", "mine").string()}),
             ContainsSubstring("not a socket"));
  CHECK(read(directory / "notes") == "mine");
  CHECK(first.http(compile(tiny_kernel)).status == 200);
}

TEST_CASE("A socket left by a crash is replaced, and a client goes on by itself",
          "[http][daemon][faults]") {
  Service service;
  Connection connection{service.settings()};
  REQUIRE(pid_behind(connection) == service.pid());

  service.kill();
  REQUIRE(fs::is_socket(socket_of(service)));
  service.restart();

  CHECK(pid_behind(connection) == service.pid());
}

TEST_CASE("Twenty clients that race to start the private service all get the same one",
          "[http][daemon][faults]") {
  const PrivateHome home;
  const auto race = [&] {
    std::array<std::int64_t, 20> pids{};
    std::latch start{pids.size()};
    std::vector<std::jthread> clients;
    clients.reserve(pids.size());
    for (std::int64_t& pid : pids) {
      clients.emplace_back([&] {
        Connection connection{home.settings()};
        start.arrive_and_wait();
        pid = pid_behind(connection);
      });
    }
    clients.clear();
    REQUIRE(home.pid() != 0);
    CHECK(std::ranges::count(pids, home.pid()) == 20);
  };

  race();
  home.kill();
  race();  // Now over a stale socket.
}

TEST_CASE("The private service leaves when idle, and is not started where that is forbidden",
          "[http][daemon]") {
  const PrivateHome home;
  ClientSettings settings = home.settings();
  settings.allow_private_service = false;
  settings.retries = 0;
  Connection connection{settings};
  CHECK(error_of(compile_through(connection)).code == ErrorCode::unreachable);

  Process starter{
      {{bin_directory() / "kilnd", "--private", "--idle-exit", "1ms"}, home.environment()}};
  CHECK(starter.wait().status == 0);
  REQUIRE(eventually([&] { return !starter.out().empty(); }));
  CHECK(eventually([&] { return home.pid() == 0; }));
  CHECK_FALSE(fs::exists(Home{home.path()}.socket()));
}

TEST_CASE("A full queue says when to come back, and hits are still served", "[http][daemon]") {
  const Service service{{"--workers", "1", "--queue", "0"}};
  const HttpRequest known = compile("");
  answer(service.http(known));
  REQUIRE(comes_to(service, "running", 0));
  std::optional blocker = begin(service, endless_compile());
  REQUIRE(comes_to(service, "running", 1));

  const HttpResponse refusal = service.http(compile(tiny_kernel));
  CHECK_THAT(problem(refusal), is("503 busy", "--queue"));
  CHECK(refusal.headers.at("retry-after") == "1");
  CHECK(answer(service.http(known))["cached"] == true);

  const PrivateHome home;
  ClientSettings settings = home.settings();
  settings.server = service.address();
  settings.retries = 1;
  SECTION("A client waits that long, tries again, and then gives up") {
    Connection connection{settings};
    const auto started = std::chrono::steady_clock::now();
    CHECK(error_of(compile_through(connection)).code == ErrorCode::busy);
    CHECK(std::chrono::steady_clock::now() - started >= 1s);
    CHECK_THAT(service.get("/metrics").body, ContainsSubstring("{code=\"busy\"} 3\n"));
    CHECK(home.pid() == 0);
  }
  SECTION("With KILN_FALLBACK it turns to the private service") {
    settings.fallback = "local";
    Connection connection{settings};
    CHECK(compile_through(connection));
    CHECK(pid_behind(connection) == home.pid());
  }
}

TEST_CASE("The fallback stands in for a service that is down, not for one that refuses",
          "[http][daemon]") {
  const TempDir directory;
  Service service{{"--tokens", directory.write("tokens", "")}};
  const PrivateHome home;
  ClientSettings settings = home.settings();
  settings.server = service.address();
  settings.fallback = "local";
  settings.retries = 1;
  Connection connection{settings};

  CHECK(error_of(compile_through(connection)).code == ErrorCode::unauthorized);
  CHECK_FALSE(connection.is_private());
  service.stop();
  CHECK(compile_through(connection));
  CHECK(connection.is_private());
}

TEST_CASE("Pauses between tries grow, and differ from client to client", "[http][daemon]") {
  std::set<std::chrono::milliseconds> pauses;
  for (int i = 0; i < 100; ++i) pauses.insert(back_off(1s, 2));

  CHECK(pauses.size() > 10);
  CHECK(*pauses.begin() >= 4s);
  CHECK(*pauses.rbegin() <= 6s);
  CHECK(back_off(1s, 1000) <= 45s);
}

}  // namespace kiln::test
