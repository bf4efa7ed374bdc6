#pragma once

#include <map>
#include <string>
#include <string_view>

#include "client/nvcc/renames.hpp"

namespace kiln::nvcc {

/// Whether nvcc has named the file after its process, as in /tmp/tmpxft_00004112_00000000-6_k.ptx.
bool is_temporary(std::string_view path);

/// The names that one step sees, and the way back to the caller's.
class StepNames {
 public:
  /// `renames` must outlive this.
  explicit StepNames(const Renames& renames) : renames_{renames} {}

  /// For a file in the step's arguments.
  std::string name_file(const std::string& path);
  std::string name_file(const std::string& path, const std::string& seen);
  /// For a source or a header in a line marker.
  std::string name_source(std::string_view path);

  /// Fails if one name has come to stand for two paths.
  Result<void> check_unambiguous() const;

  std::string real_path(std::string_view seen) const;
  /// What the tool printed, with the caller's paths.
  std::string with_real_paths(std::string_view text) const;

 private:
  using Names = std::map<std::string, std::string, std::less<>>;

  const Names::value_type* longest_name_at_start(std::string_view text) const;

  const Renames& renames_;
  Names real_files_;    ///< By their seen names.
  Names ways_back_;     ///< The same for the directories of the sources.
  Names seen_sources_;  ///< By their real paths, since markers name the same few again and again.
  std::string ambiguous_;
};

}  // namespace kiln::nvcc
