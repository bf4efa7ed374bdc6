#pragma once

// The measurements that have to be made inside a process. Each prints lines of "SERIES SECONDS",
// and leaves the statistics to its caller. The service is the one of KILN_SERVER.

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace kiln::probe {

using Arguments = std::vector<std::string>;

void new_kernels(const Arguments& arguments);
void new_kernels_in_pool(const Arguments& arguments);
void new_functions(const Arguments& arguments);
void hits(const Arguments& arguments);
void stored_hits(const Arguments& arguments);
void repeats(const Arguments& arguments);
void loads(const Arguments& arguments);
void fill_store(const Arguments& arguments);

template <class Work>
void time(const char* series, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf("%s %.9f\n", series, took.count());
}

inline void expect(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error{otherwise};
}

/// The source with its word SERIAL replaced, so that each serial gives a different kernel.
inline std::string numbered(std::string source, std::size_t serial) {
  const std::string word = "SERIAL";
  return source.replace(source.find(word), word.size(), std::to_string(serial));
}

}  // namespace kiln::probe
