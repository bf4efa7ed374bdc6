#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/nvcc/renames.hpp"
#include "kiln/explanation.hpp"

namespace kiln::nvcc {

enum class StepMode : std::uint8_t {
  build,
  survey,   ///< A step reports its `Step::digest`, and does nothing.
  explain,  ///< A step reports whether it would hit. The first that would not stops nvcc.
};

/// What `kiln nvcc` tells its steps, through nvcc's environment.
struct StepContext {
  /// Empty outside of `kiln nvcc`.
  static std::optional<StepContext> from_environment();
  void put_into_environment() const;

  StepMode mode = StepMode::build;
  Renames renames;
  /// With a prefix map, no file's time goes into a cubin, since a checkout does not keep it.
  bool has_prefix_map = false;
  std::string surveyed_source;  ///< The real path of the source that was surveyed, if any.
  std::string unit_digest;      ///< Of all its passes, and of its object's name.
  std::string report_file;      ///< Takes `StepReport`s, unless the mode is `build`.
};

struct StepReport {
  std::string name;  ///< In a survey the source's real path, and otherwise such as "cicc sm_90".
  std::string digest{};
  Explanation explanation{};
  std::string why_local{};  ///< Empty if the service would run the step.
};

void send_report(const StepContext& context, const StepReport& report);
std::vector<StepReport> read_reports(std::string_view sent);

/// From here on, nvcc and its tools run as they would without Kiln.
void leave_steps_alone();

}  // namespace kiln::nvcc
