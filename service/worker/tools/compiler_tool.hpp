#pragma once

#include "compiler/nvrtc.hpp"
#include "compiler/virtual_tree.hpp"
#include "core/base/files.hpp"
#include "service/worker/messages.hpp"

namespace kiln::worker {

/// Runs compile jobs with NVRTC.
class CompilerTool {
 public:
  /// Completes `packs` with NVRTC's bundled headers, if the toolkit lacks some.
  Result<void> load(const ToolkitFiles& files, BuiltinPacks& packs, protocol::ToolkitInfo& info);
  std::string fingerprint() const { return nvrtc_ ? nvrtc_->identity : ""; }
  JobReply run(const CompileJob& job, const BuiltinPacks& packs, HeaderSource source = {},
               Descriptor pch = {}) const;

 private:
  void map_pch_heap(const BuiltinPacks& packs);
  /// After a job that used a precompiled header, or `made` one. Null if it changes nothing.
  const char* why_result_may_differ(const CompileJob& job, const VirtualTree& tree,
                                    const Descriptor& made) const;

  std::optional<Nvrtc> nvrtc_;
  /// What `pch::count_program_names` gives for an empty prefix, once that is known.
  std::optional<std::size_t> names_in_empty_pch_;
};

}  // namespace kiln::worker
