#pragma once

#include <filesystem>
#include <string>

namespace kiln {

/// The files of kilnd and kiln-worker, as they were when this object was made.
class Installation {
 public:
  explicit Installation(std::filesystem::path worker);

  /// Whether Kiln has been upgraded or removed since.
  bool has_changed() const { return stamp() != first_stamp_; }

 private:
  std::string stamp() const;

  std::filesystem::path kilnd_;
  std::filesystem::path worker_;
  std::string first_stamp_;
};

}  // namespace kiln
