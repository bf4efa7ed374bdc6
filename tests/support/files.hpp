#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kiln::test {

/// The checkout. `KILN_TEST_SOURCE_DIR` overrides it for tests that were carried elsewhere.
std::filesystem::path source_directory();
/// Where the running test and the programs under test lie.
std::filesystem::path bin_directory();
/// The toolkit of the build, or `KILN_TEST_TOOLKIT`.
std::filesystem::path toolkit_directory();

std::filesystem::path case_path(std::string_view name);
std::string read_case(std::string_view name);
std::string read(const std::filesystem::path& file);

/// A directory that is removed with its content.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Writes the file in place, and makes the directories above it.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace kiln::test
