#pragma once

// The measurements that have to be made inside a process. Each prints lines of "SERIES SECONDS",
// and leaves the statistics to its caller. The service is the one of KILN_SERVER.

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace kiln::probe {

using Words = std::vector<std::string>;

void new_kernels(const Words& words);
void new_functions(const Words& words);
void hits(const Words& words);
void stored_hits(const Words& words);
void repeats(const Words& words);
void loads(const Words& words);
void fill_store(const Words& words);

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

/// The source with its word SERIAL replaced, which makes it a kernel of its own.
inline std::string numbered(std::string source, std::size_t serial) {
  const std::string word = "SERIAL";
  return source.replace(source.find(word), word.size(), std::to_string(serial));
}

}  // namespace kiln::probe
