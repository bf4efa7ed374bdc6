#pragma once

#include <map>
#include <string>
#include <string_view>

#include "client/nvcc/renames.hpp"

namespace kiln::nvcc {

/// The renamed directories of one command. A path inside one goes into the key, the read set and
/// the stored messages under the root's name, such as /kiln/map1/k.cu, and another caller takes
/// that as the same path inside its own directory.
class Roots {
 public:
  explicit Roots(const Renames& renames);

  bool is_empty() const { return renames_.empty(); }
  std::string portable(std::string_view path) const;
  /// The same, and from now on the root is spelled as in this path.
  std::string portable_argument(std::string_view path);
  std::string real(std::string_view portable) const;
  /// Empty for a path outside of all roots.
  std::string_view root_of(std::string_view path) const;

  /// How a path's blanks are written: as they are, or as in a depfile.
  enum class Blanks : std::uint8_t { plain, escaped };
  std::string with_portable_paths(std::string_view text, Blanks blanks = Blanks::plain) const;
  std::string with_real_paths(std::string_view text, Blanks blanks = Blanks::plain) const;

  /// The text with the roots taken out wherever they stand, for a digest of all the rest.
  std::string without_directories(std::string text) const;

  /// Whether an input names a root's directory. It would lead any caller there, not to its own.
  bool is_named_by_input(std::string_view bytes) const;
  /// Whether an output names one, other than as it was asked to.
  bool is_named_by_output(std::string_view bytes) const;

  /// For each root, its new name and where it lies in the others. Callers must agree on this.
  std::map<std::string, std::string> layout() const;
  /// The real directories, as one text.
  std::string directories() const;

 private:
  Renames renames_;
  std::map<std::string, std::string, std::less<>> spellings_;  // By root.
};

}  // namespace kiln::nvcc
