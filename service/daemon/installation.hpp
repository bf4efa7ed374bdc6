#pragma once

#include <filesystem>
#include <string>

namespace kiln {

/// Notices when the files of kilnd and kiln-worker are replaced, so that a private service can end.
class Installation {
 public:
  explicit Installation(std::filesystem::path worker);

  /// Whether Kiln has been upgraded or removed since this object was made.
  bool has_changed() const { return stamp() != first_stamp_; }

 private:
  std::string stamp() const;

  std::filesystem::path kilnd_;
  std::filesystem::path worker_;
  std::string first_stamp_;
};

}  // namespace kiln
