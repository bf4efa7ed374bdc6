#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// The names in a directory. One read of them rules out headers that would cost a `stat` each.
class Listing {
 public:
  /// Empty if the directory cannot be read, or has more entries than `most`.
  static std::optional<Listing> of(const std::string& directory, std::size_t most);

  /// Whether the name is surely absent. Some file systems find names that they do not list.
  bool lacks(std::string_view name) const;
  std::size_t size() const { return names_.size(); }
  bool operator==(const Listing&) const = default;

 private:
  std::vector<std::string> names_;  // Sorted, and in lower case, which a file system may ignore.
};

}  // namespace kiln
