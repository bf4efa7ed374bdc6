#pragma once

#include "service/worker/tools/compiler_tool.hpp"
#include "service/worker/tools/linker_tool.hpp"

namespace kiln::worker {

/// One toolkit's headers and tools, loaded into this process and warm. Each alternative of `Job`
/// has a tool, with `load` (which writes its version and problems into `info`) and `run`.
struct Toolkit {
  /// Fails only if no tool can be loaded.
  static Result<Toolkit> load(const ToolkitFiles& files);
  /// `pch` is the file of the job's precompiled header, if it has one.
  JobReply run(const Job& job, const HeaderSource& source, Descriptor pch) const;

  BuiltinPacks packs;
  CompilerTool compiler;
  LinkerTool linker;
  protocol::ToolkitInfo info;
};

}  // namespace kiln::worker
