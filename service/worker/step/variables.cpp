#include "service/worker/step/variables.hpp"

#include <array>
#include <cstdlib>
#include <mutex>
#include <set>

#include "core/base/text.hpp"

namespace kiln::worker {
namespace {

const char* working_directory = nullptr;

// A fixed buffer, since cicc's allocator calls `getenv` while it holds its lock.
std::mutex mutex;
std::array<char, 16384> names;  // Each ends in a line feed.
std::size_t names_size = 0;

void note(std::string_view name) {
  const std::scoped_lock lock{mutex};
  for (std::string_view rest{names.data(), names_size}; !rest.empty();) {
    const std::size_t end = rest.find('\n');
    if (rest.substr(0, end) == name) return;
    rest.remove_prefix(end + 1);
  }
  if (name.size() >= names.size() - names_size) std::abort();
  names_size += name.copy(&names.at(names_size), name.size());
  names.at(names_size++) = '\n';
}

}  // namespace

void replace_environment(const std::string& shell_directory) {
  ::clearenv();
  if (!shell_directory.empty()) working_directory = shell_directory.c_str();
}

std::vector<std::string> variables_asked_for() {
  std::unique_lock lock{mutex};
  const std::string_view asked{names.data(), names_size};
  lock.unlock();
  const auto listed = split(asked, '\n');
  const std::set<std::string_view> sorted{listed.begin(), listed.end()};
  return {sorted.begin(), sorted.end()};
}

}  // namespace kiln::worker

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" char* getenv(const char* name) noexcept {
  using namespace kiln::worker;
  if (std::string_view{name} == "PWD") return const_cast<char*>(working_directory);
  note(name);
  return nullptr;
}
