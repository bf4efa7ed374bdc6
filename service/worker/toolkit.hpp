#pragma once

#include <optional>

#include "compiler/nvrtc.hpp"
#include "compiler/virtual_tree.hpp"
#include "core/base/files.hpp"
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
  void precompile_nothing();
  Result<void> load_linker(const LinkerFiles& files);

  BuiltinPacks packs_;
  std::optional<Nvrtc> nvrtc_;
  std::optional<Linker> linker_;
  protocol::ToolkitInfo info_;
  /// What `pch::count_program_names` gives for an empty prefix, once that is known.
  std::optional<std::size_t> names_in_empty_pch_;
};

}  // namespace kiln::worker
