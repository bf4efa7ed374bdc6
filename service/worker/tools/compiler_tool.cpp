#include "service/worker/tools/compiler_tool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "compiler/bundled_headers.hpp"
#include "compiler/compile.hpp"
#include "compiler/deep_roots.hpp"
#include "compiler/precompiled_header.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "core/toolkit/packages.hpp"
#include "service/worker/hooks.hpp"

namespace kiln::worker {
namespace {

CompileJob self_test(const Nvrtc& nvrtc) {
  return {.source = "extern \"C\" __global__ void k(float* p) { p[threadIdx.x] *= sinf(*p); }\n",
          .options = {.architectures = {{.number = nvrtc.architectures.at(0)}}},
          .files = {.program = join_path(neutral::source, "self_test.cu"),
                    .directory = std::string{neutral::working}}};
}

JobOutput compile_with_deep_roots(const Nvrtc& nvrtc, const CompileJob& job) {
  JobOutput output = compile(nvrtc, with_deep_roots(job));
  Outcome& outcome = output.outcome;
  outcome.options = nvrtc_options(job, nvrtc.version);
  std::string& log = outcome.error ? outcome.error->log : outcome.log;
  log = with_shallow_roots(log);
  return output;
}

/// Checks the caller's texts that the job has read. NVIDIA's headers leave no such pragma open.
bool may_have_pack_pragma(const CompileJob& job, VirtualTree& tree) {
  std::vector<std::string_view> texts{job.source};
  texts.insert(texts.end(), job.options.macros.begin(), job.options.macros.end());
  for (const auto& [name, text] : job.files.named_headers) texts.emplace_back(text);
  for (const auto& [path, inode] : tree.visits().inodes) {
    if (!path_below(neutral::toolkit, path)) texts.push_back(tree.open(path).value_or(""));
  }
  return std::ranges::any_of(texts, pch::may_have_pack_pragma);
}

bool has_cuda_headers(const HeaderPack& headers) {
  return headers.find("cuda_fp16.h") != nullptr;
}

bool has_cccl(const HeaderPack& headers) {
  return headers.find("cuda/std/cstdint") || headers.find("cccl/cuda/std/cstdint");
}

}  // namespace

Result<void> CompilerTool::load(const ToolkitFiles& files, BuiltinPacks& packs,
                                protocol::ToolkitInfo& info) {
  if (files.nvrtc.empty()) return {};
  nvrtc_ = KILN_TRY(Nvrtc::load(files.nvrtc, files.builtins));

  // This is also the first compile, which costs a process far more than its later ones.
  if (const auto error = run(self_test(*nvrtc_), packs).output.outcome.error) {
    const char* hint = files.builtins.empty() ? "libnvrtc-builtins is missing, and " : "";
    return Error{ErrorCode::no_toolkit,
                 fmt::format("{}NVRTC failed its self-test: {}; reinstall NVRTC", hint,
                             quote(trim(to_string(*error))))};
  }
  map_pch_heap(packs);
  info.nvrtc = {nvrtc_->version, nvrtc_->build_id};
  info.architectures = nvrtc_->architectures;
  if (nvrtc_->install_bundled_headers &&
      !(has_cuda_headers(packs.toolkit) && has_cccl(packs.toolkit))) {
    auto completed = read_with_bundled_headers(files.include_directories, *nvrtc_);
    if (completed) {
      packs.toolkit = *std::move(completed);
    } else {
      info.problems.push_back(completed.error().message);
    }
  }
  const auto report = [&](const ToolkitPart& part) {
    info.problems.push_back(missing_part(part, files.nvrtc, nvrtc_->version));
  };
  if (!has_cuda_headers(packs.toolkit)) report(parts::headers);
  if (!packs.toolkit.find("crt/host_defines.h")) report(parts::crt);
  if (!has_cccl(packs.toolkit)) report(parts::cccl);
  return {};
}

/// A precompiled header holds addresses. Making an empty one here maps the heap that they point
/// into, so that every child has it in the same place.
void CompilerTool::map_pch_heap(const BuiltinPacks& packs) {
  if (!nvrtc_->set_pch_heap_size) return;
  nvrtc_->set_pch_heap_size(pch::heap_bytes);
  const Descriptor file{::memfd_create("pch", 0)};
  run(pch::making_jobs(self_test(*nvrtc_), "", nvrtc_->version).front(), packs, {},
      Descriptor{::dup(file.get())});
  names_in_empty_pch_ = pch::count_program_names(MappedFile{file}.bytes());
}

JobReply CompilerTool::run(const CompileJob& job, const BuiltinPacks& packs, HeaderSource source,
                           Descriptor pch) const {
  VirtualTree tree{job.files, packs, std::move(source)};
  tree.resume(job.pch.visits);
  const bool makes_pch = job.pch.step == PchPlan::Step::make;
  const Descriptor made{makes_pch ? ::dup(pch.get()) : -1};  // NVRTC closes `pch`.
  const MountedTree mounted{tree, &job, std::move(pch)};
  JobOutput output = compile(nvrtc_.value(), job);

  if (job.pch.step != PchPlan::Step::none) {
    if (const char* reason = why_result_may_differ(job, tree, made)) {
      return {{{.error = Error{.message = reason}}}};
    }
  } else if (tree.needs_deep_roots()) {
    tree.deepen_roots();
    output = compile_with_deep_roots(*nvrtc_, job);
  }
  output.outcome.reads = tree.visits().reads;
  if (!makes_pch) return {std::move(output)};
  std::string messages = std::move(output.outcome.log);
  return {std::move(output),
          {.step = PchPlan::Step::use,
           .visits = tree.visits(),
           .closed_after = job.pch.closed_after,
           .names_unit = !MountedTree::has_asked_for_unit_id(),
           .may_settle_pack = job.pch.closed_after && may_have_pack_pragma(job, tree),
           .messages = std::move(messages),
           .heap_bytes = MountedTree::pch_heap_bytes()}};
}

const char* CompilerTool::why_result_may_differ(const CompileJob& job, const VirtualTree& tree,
                                                const Descriptor& made) const {
  if (tree.needs_deep_roots() || tree.revisits_alias()) {
    return "a header is included by several paths";
  }
  // NVRTC decides for itself where a prefix ends.
  if (made && MountedTree::has_read_past_pch()) return "NVRTC ends the prefix early";
  if (made && names_in_empty_pch_ &&
      pch::count_program_names(MappedFile{made}.bytes()) > *names_in_empty_pch_) {
    return "the prefix puts the program's name into the code";
  }
  if (job.pch.names_unit && MountedTree::has_asked_for_unit_id()) {
    return "only the prefix defines something with external linkage";
  }
  return nullptr;
}

}  // namespace kiln::worker
