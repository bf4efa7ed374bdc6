// What deploy/kubernetes.yaml gives to kilnd.

#include <regex>

#include "service/daemon/settings.hpp"
#include "service/daemon/units.hpp"
#include "tests/service/calls.hpp"

namespace kiln::test {
namespace {

/// The first group of each match in the manifest's first object, which is kilnd's Deployment.
std::vector<std::string> find_all(const char* pattern) {
  std::string text = read(source_directory() / "deploy/kubernetes.yaml");
  text.resize(text.find("\n---"));
  const std::regex expression{pattern};
  return {std::sregex_token_iterator{text.begin(), text.end(), expression, 1}, {}};
}

Settings settings_of_manifest() {
  const std::vector<std::string> flags = find_all(R"(- (--\S+))");
  std::vector<const char*> arguments{"kilnd", "--data=unused", "--listen=127.0.0.1:1"};
  for (const std::string& flag : flags) arguments.push_back(flag.c_str());
  return read_settings(arguments).value();
}

TEST_CASE("The Kubernetes example's jobs fit into its container", "[deploy]") {
  const Settings settings = settings_of_manifest();
  const WorkerSettings& workers = settings.workers;
  const std::uint64_t limit = parse_size(find_all(R"(memory: (\d+G)i)").at(0)).value();

  // The sum of docs/deployment.md. Its terms must not depend on the machine.
  CHECK(find_all("--(workers|job-memory|pch-memory|body-memory)=").size() == 4);
  CHECK((workers.count + 1) * workers.job_memory + workers.pch_memory +
            3 * settings.server.limits.body_memory + 1024 * limits::mib <=
        limit);
}

TEST_CASE("The Kubernetes example mounts its secrets so that they are updated", "[deploy]") {
  const Settings settings = settings_of_manifest();
  const http::ServerSettings& server = settings.server;
  const std::vector<std::string> mounts = find_all(R"(mountPath: ([^,}]+))");

  for (const std::string& file :
       {settings.access.tokens_file, server.tls_certificate, server.tls_key}) {
    CHECK(contains(mounts, std::filesystem::path{file}.parent_path().string()));
  }
  CHECK(find_all("(subPath):").empty());
}

}  // namespace
}  // namespace kiln::test
