#include <array>

#include "probe.hpp"

namespace {

using namespace kiln::probe;

struct Probe {
  const char* name;
  const char* operands;
  void (*run)(const Arguments&);
};

constexpr std::array probes{
    Probe{"new-kernels", "TOOLKIT SOURCE ROUNDS KERNELS THREADS OPTION...", new_kernels},
    Probe{"new-kernels-in-pool", "PROCESSES DIRECTORY, then as new-kernels", new_kernels_in_pool},
    Probe{"new-functions", "TOOLKIT ROUNDS", new_functions},
    Probe{"hits", "SOURCE COUNT [VALKEY]", hits},
    Probe{"stored-hits", "SOURCE COUNT", stored_hits},
    Probe{"repeats", "SOURCE COUNT", repeats},
    Probe{"loads", "CUBIN COUNT", loads},
    Probe{"fill-store", "DIRECTORY RESULTS", fill_store},
};

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments(argv + 1, argv + argc);
  for (const Probe& probe : probes) {
    if (arguments.empty() || arguments.front() != probe.name) continue;
    probe.run({arguments.begin() + 1, arguments.end()});
    return 0;
  }
  for (const Probe& probe : probes) {
    std::fprintf(stderr, "usage: kiln-probe %s %s\n", probe.name, probe.operands);
  }
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "kiln-probe: %s\n", error.what());
  return 1;
}
