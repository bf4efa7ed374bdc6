#include "tests/support/files.hpp"

#include <cstdlib>
#include <fstream>

#include "core/base/files.hpp"

namespace kiln::test {

namespace fs = std::filesystem;

fs::path source_directory() {
  const char* elsewhere = std::getenv("KILN_TEST_SOURCE_DIR");
  return elsewhere ? elsewhere : KILN_SOURCE_DIR;
}

fs::path bin_directory() {
  return fs::read_symlink("/proc/self/exe").parent_path();
}

fs::path toolkit_directory() {
  const char* chosen = std::getenv("KILN_TEST_TOOLKIT");
  return fs::canonical(chosen ? fs::path{chosen} : bin_directory() / "../toolkit");
}

fs::path case_path(std::string_view name) {
  return source_directory() / "tests/cases" / name;
}

std::string read_case(std::string_view name) {
  return read(case_path(name));
}

std::string read(const fs::path& file) {
  return read_file(file).value();
}

TempDir::TempDir() {
  std::string pattern = fs::temp_directory_path() / "kiln-test-XXXXXX";
  if (!::mkdtemp(pattern.data())) throw_system_error("mkdtemp");
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TempDir::write(std::string_view name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream out{file, std::ios::binary};
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out << content;
  return file;
}

}  // namespace kiln::test
