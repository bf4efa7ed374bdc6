#include "service/worker/toolkit.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "compiler/bundled_headers.hpp"
#include "compiler/compile.hpp"
#include "compiler/deep_roots.hpp"
#include "compiler/precompiled_header.hpp"
#include "compiler/stand_ins.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "service/worker/hooks.hpp"

namespace kiln::worker {
namespace {

/// What Kiln 0.2.0 put into every fingerprint for its stand-ins, whose digest is now in the keys of
/// just the compiles that have them. It stays so that fingerprints, and all other keys, stay.
constexpr std::string_view former_stand_ins =
    "9d99f58d7543654ef767f7dc367daae242d8551e2174f4b01b33696f41551b55";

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

/// In any of the caller's texts that the job has read. NVIDIA's headers end in none.
bool may_have_pack_pragma(const CompileJob& job, VirtualTree& tree) {
  std::vector<std::string_view> texts{job.source};
  texts.insert(texts.end(), job.options.macros.begin(), job.options.macros.end());
  for (const auto& [name, text] : job.files.named_headers) texts.emplace_back(text);
  for (const auto& [path, inode] : tree.visits().inodes) {
    if (!path_below(neutral::toolkit, path)) texts.push_back(tree.open(path).value_or(""));
  }
  return std::ranges::any_of(texts, pch::may_have_pack_pragma);
}

std::vector<std::string> missing_headers(const HeaderPack& headers) {
  std::vector<std::string> problems;
  if (!headers.find("cuda_fp16.h")) problems.emplace_back("CUDA's headers are missing");
  if (!headers.find("cuda/std/cstdint") && !headers.find("cccl/cuda/std/cstdint")) {
    problems.emplace_back("CCCL is missing, so CUB, Thrust and <type_traits> are not found");
  }
  return problems;
}

}  // namespace

Result<Toolkit> Toolkit::load(const ToolkitFiles& files) {
  auto headers = HeaderPack::read(files.include_directories);
  if (!headers) return headers.error();
  Toolkit toolkit{{*std::move(headers), HeaderPack{stand_in_headers()}}};

  protocol::ToolkitInfo& info = toolkit.info_;
  for (const auto& part : {toolkit.load_compiler(files), toolkit.load_linker(files.linker)}) {
    if (!part) info.problems.push_back(to_string(part.error()));
  }
  if (!info.nvrtc.version && !info.nvjitlink.version) {
    return Error{ErrorCode::no_toolkit, join(info.problems, "; ")};
  }
  info.directory = files.directory;
  info.version = info.nvrtc.version ? info.nvrtc.version : info.nvjitlink.version;
  info.fingerprint =
      KeyBuilder{}
          .add("nvrtc", toolkit.nvrtc_ ? toolkit.nvrtc_->build : "")
          .add("linker", toolkit.linker_ ? toolkit.linker_->fingerprint() : Fingerprint{})
          .add("headers", toolkit.packs_.toolkit.digest())
          .add("stand-ins", from_hex(former_stand_ins).value())
          .finish<Fingerprint>();
  return toolkit;
}

Result<void> Toolkit::load_compiler(const ToolkitFiles& files) {
  if (files.nvrtc.empty()) return Error{ErrorCode::no_toolkit, "libnvrtc is missing"};
  auto nvrtc = Nvrtc::load(files.nvrtc, files.builtins);
  if (!nvrtc) return nvrtc.error();
  nvrtc_ = *std::move(nvrtc);

  // This is also the first compile, which costs a process far more than its later ones.
  if (const auto error = run(self_test(*nvrtc_)).output.outcome.error) {
    const char* hint = files.builtins.empty() ? "libnvrtc-builtins is missing, and " : "";
    return Error{ErrorCode::no_toolkit, fmt::format("{}NVRTC failed its self-test: {}", hint,
                                                    quote(trim(to_string(*error))))};
  }
  precompile_nothing();
  info_.nvrtc = {nvrtc_->version, nvrtc_->build_id};
  info_.architectures = nvrtc_->architectures;
  if (nvrtc_->install_bundled_headers && !missing_headers(packs_.toolkit).empty()) {
    auto completed = read_with_bundled_headers(files.include_directories, *nvrtc_);
    if (!completed)
      info_.problems.push_back(completed.error().message);
    else
      packs_.toolkit = *std::move(completed);
  }
  std::ranges::move(missing_headers(packs_.toolkit), std::back_inserter(info_.problems));
  return {};
}

/// A precompiled header holds addresses. Making one here maps the heap that they point into, so
/// that every child has it in the same place.
void Toolkit::precompile_nothing() {
  if (!nvrtc_->set_pch_heap_size) return;
  nvrtc_->set_pch_heap_size(pch::heap_bytes);
  const Descriptor file{::memfd_create("pch", 0)};
  run(pch::making_jobs(self_test(*nvrtc_), "", nvrtc_->version).front(), {},
      Descriptor{::dup(file.get())});
  names_in_empty_pch_ = pch::count_program_names(MappedFile{file}.bytes());
}

Result<void> Toolkit::load_linker(const LinkerFiles& files) {
  auto linker = Linker::load(files);
  if (!linker) return linker.error();
  linker_ = *std::move(linker);
  info_.nvjitlink = linker_->nvjitlink();
  info_.nvfatbin = linker_->nvfatbin();
  for (std::string& problem : linker_->problems()) info_.problems.push_back(std::move(problem));
  return {};
}

Reply Toolkit::run(const CompileJob& job, HeaderSource source, Descriptor pch) const {
  VirtualTree tree{job.files, packs_, std::move(source)};
  tree.resume(job.pch.visits);
  const bool makes_pch = job.pch.step == PchPlan::Step::make;
  const Descriptor made{makes_pch ? ::dup(pch.get()) : -1};  // NVRTC closes the other.
  const MountedTree mounted{tree, &job, std::move(pch)};
  JobOutput output = compile(nvrtc_.value(), job);

  if (job.pch.step != PchPlan::Step::none) {
    const bool holds_program_name =
        made && names_in_empty_pch_ &&
        pch::count_program_names(MappedFile{made}.bytes()) > *names_in_empty_pch_;
    // NVRTC decides for itself where a prefix ends.
    const bool ends_early = makes_pch && MountedTree::has_read_past_pch();
    const bool misnames_unit = job.pch.names_unit && MountedTree::has_asked_for_unit_id();
    if (tree.needs_deep_roots() || tree.revisits_alias() || holds_program_name || ends_early ||
        misnames_unit) {
      return {{{.error = Error{.message = "a precompiled header would change the result"}}}};
    }
  } else if (tree.needs_deep_roots()) {
    tree.deepen_roots();
    output = compile_with_deep_roots(*nvrtc_, job);
  }
  output.outcome.reads = tree.visits().reads;
  if (!makes_pch) return {std::move(output)};
  return {std::move(output),
          {.step = PchPlan::Step::use,
           .visits = tree.visits(),
           .closed_after = job.pch.closed_after,
           .names_unit = !MountedTree::has_asked_for_unit_id(),
           .may_settle_pack = job.pch.closed_after && may_have_pack_pragma(job, tree)}};
}

Reply Toolkit::run(const LinkJob& job) const {
  const CallerFiles none{.directory = std::string{neutral::working}};
  VirtualTree tree{none, packs_};
  const MountedTree mounted{tree};
  return {linker_.value().link(job)};
}

}  // namespace kiln::worker
