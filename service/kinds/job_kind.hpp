#pragma once

#include <array>
#include <string_view>

#include "core/protocol/protocol.hpp"

namespace kiln {

/// What the service knows of one kind of job outside that kind's folder.
struct JobKind {
  std::string_view name;    ///< Its route is POST /v1/NAME, and its metrics carry this label.
  std::string_view plural;  ///< Its counter in /v1/stats.
  std::string_view tool;    ///< The library that does the work, as messages name it.
  protocol::LibraryInfo protocol::ToolkitInfo::* library;
  /// Whether its jobs' labels may hold handles, which a `read` token must not learn.
  bool label_has_handles;

  /// Its row in `job_kinds`.
  std::size_t index() const;
};

inline constexpr std::array job_kinds{
    JobKind{"compile", "compiles", "NVRTC", &protocol::ToolkitInfo::nvrtc, false},
    JobKind{"link", "links", "nvJitLink", &protocol::ToolkitInfo::nvjitlink, true},
};

inline std::size_t JobKind::index() const {
  return this - job_kinds.data();
}

}  // namespace kiln
