#pragma once

#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "service/worker/hooks.hpp"
#include "service/worker/messages.hpp"

namespace kiln::worker {

/// Runs link jobs with nvJitLink and nvFatbin.
class LinkerTool {
 public:
  Result<void> load(const ToolkitFiles& files, protocol::ToolkitInfo& info) {
    linker_ = KILN_TRY(Linker::load(files.linker));
    info.nvjitlink = linker_->nvjitlink();
    info.nvfatbin = linker_->nvfatbin();
    for (std::string& problem : linker_->problems()) info.problems.push_back(std::move(problem));
    return {};
  }

  Fingerprint fingerprint() const { return linker_ ? linker_->fingerprint() : Fingerprint{}; }

  JobReply run(const LinkJob& job, const BuiltinPacks& packs) const {
    const CallerFiles none{.directory = std::string{neutral::working}};
    VirtualTree tree{none, packs};
    const MountedTree mounted{tree};
    return {linker_.value().link(job)};
  }

 private:
  std::optional<Linker> linker_;
};

}  // namespace kiln::worker
