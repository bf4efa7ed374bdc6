#pragma once

#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace kiln::http {

/// Notices when files are rewritten or replaced, by a rename or by a link anywhere in their paths.
/// It polls once a second, which also sees edits that another machine makes.
class FileWatch {
 public:
  /// Make it before the files are first read, so that no change is missed. Empty paths are left
  /// out.
  explicit FileWatch(std::vector<std::string> paths);

  /// Calls `on_change` on the returned thread, which must end before the watch is destroyed. The
  /// files must first stay the same for a second, so that one is not read half written, nor a
  /// certificate before its key has come.
  std::jthread start(std::function<void()> on_change) const;

 private:
  /// A text that differs whenever one of the files has changed.
  std::string stamp() const;

  std::vector<std::string> paths_;
  std::string first_stamp_;
};

}  // namespace kiln::http
