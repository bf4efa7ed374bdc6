#pragma once

#include <memory>

#include "kiln/requirements.hpp"

struct CUlaunchAttribute_st;  // NOLINT(readability-identifier-naming): CUDA's CUlaunchAttribute.

namespace kiln {

/// Settings of a launch beyond those of `LaunchConfig`, for `Kernel::with`. Immutable and cheap to
/// copy: each call gives a copy in which one attribute is set.
///
///   kernel.with(LaunchAttributes{}.programmatic_dependent_launch().priority(-1))
class [[nodiscard]] LaunchAttributes {
 public:
  /// Lets the kernel start while the one before it in the stream still runs. The kernel must then
  /// wait with `griddepcontrol.wait`. On GPUs before sm_90, the two run in order as usual.
  LaunchAttributes programmatic_dependent_launch(bool allowed = true) const;
  /// In place of the stream's priority. Lower numbers run first.
  LaunchAttributes priority(int value) const;
  /// Any other attribute. The struct is copied, but not what it points to.
  LaunchAttributes raw(const CUlaunchAttribute_st& attribute) const;

 private:
  friend class Kernel;
  struct List;
  std::shared_ptr<const List> list_;  // Null if there are none.
};

}  // namespace kiln
