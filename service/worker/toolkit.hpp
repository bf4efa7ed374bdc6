#pragma once

#include <optional>

#include "compiler/nvrtc.hpp"
#include "compiler/virtual_tree.hpp"
#include "core/files.hpp"
#include "service/worker/messages.hpp"

namespace kiln::worker {

/// One toolkit's libraries and headers, loaded into this process and warm.
class Toolkit {
 public:
  /// Tries each part, and fails only if the toolkit can neither compile nor link.
  static Result<Toolkit> load(const ToolkitFiles& files);

  const protocol::ToolkitInfo& info() const { return info_; }
  /// `pch` is the file for `job.pch`.
  Reply run(const CompileJob& job, HeaderSource source = {}, Descriptor pch = {}) const;
  Reply run(const LinkJob& job) const;

 private:
  explicit Toolkit(BuiltinPacks packs) : packs_{std::move(packs)} {}
  Result<void> load_compiler(const ToolkitFiles& files);
  void reserve_pch_heap() const;
  Result<void> load_linker(const LinkerFiles& files);

  BuiltinPacks packs_;
  std::optional<Nvrtc> nvrtc_;
  std::optional<Linker> linker_;
  protocol::ToolkitInfo info_;
};

}  // namespace kiln::worker
