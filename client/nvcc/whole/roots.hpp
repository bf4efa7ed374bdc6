#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "client/nvcc/renames.hpp"

namespace kiln::nvcc {

/// The renamed directories of one command. A path inside one goes into the key, the read set and
/// the stored messages under the root's name, such as /kiln/map1/k.cu, and another caller takes
/// that as the same path inside its own directory.
class Roots {
 public:
  /// A directory behind a link has two spellings. Its root takes that of the first of `arguments`
  /// inside it. In arguments and texts the other one stays as it is, since Make tells them apart.
  Roots(const Renames& renames, std::span<const std::string> arguments);

  bool is_empty() const { return renames_.empty(); }
  std::string portable(std::string_view path) const;
  /// The same, but only for the root's own spelling.
  std::string portable_argument(std::string_view path) const;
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
  /// Whether paths that start with this text lead from outside into a root, as with -I of a
  /// checkout's parent. They would lead any caller to this one's directory.
  bool is_entered_from(std::string_view prefix) const;
  /// Whether an output names one, other than as it was asked to.
  bool is_named_by_output(std::string_view bytes) const;

  /// For each root, its new name and where it lies in the others. Callers must agree on this.
  std::map<std::string, std::string> layout() const;
  /// The real directories, as one text.
  std::string directories() const;

 private:
  Renames renames_;
  Renames spellings_;  // One of `renames_` for each root.
};

}  // namespace kiln::nvcc
