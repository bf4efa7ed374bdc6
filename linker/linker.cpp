#include "linker/linker.hpp"

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/shared_library.hpp"
#include "core/toolkit/packages.hpp"
#include "linker/link_step.hpp"
#include "linker/nvfatbin.hpp"
#include "linker/policy/input_names.hpp"
#include "linker/policy/mitigation.hpp"

namespace kiln {

struct Linker::Toolkit {
  NvJitLinkApi nvjitlink;
  NvFatbinApi nvfatbin;
  std::string device_runtime;
  Fingerprint fingerprint;
  std::vector<std::string> problems;
};

namespace {

/// Compiles and links a kernel, which tests the library and runs its one-time set-up.
Result<NvJitLinkApi> open_and_warm(const std::string& path) {
  constexpr std::string_view ptx =
      ".version 8.0\n.target sm_90\n.address_size 64\n"
      ".visible .entry warm() { ret; }\n";
  auto api = KILN_TRY(NvJitLinkApi::open(path));
  const LinkUnit unit{.name = "self-test", .kind = Kind::ptx, .bytes = ptx};
  const LinkAttempt attempt =
      run_nvjitlink(api, without_cache({"-arch=sm_90"}, api.version), {&unit, 1});
  // A library that does not know this target may still serve others.
  const bool was_tried = attempt.refused || attempt.status == NVJITLINK_ERROR_INTERNAL;
  if (attempt.failed() && was_tried) {
    return Error{ErrorCode::unsupported, fmt::format("{} fails on a trivial link", quote(path))};
  }
  return api;
}

/// Empty for a library that is missing or unreadable.
std::string identity_of(const std::string& build_id, const std::string& path) {
  const auto identity = library_identity(build_id, path);
  return identity ? *identity : "";
}

}  // namespace

Result<Linker> Linker::load(const LinkerFiles& files) {
  Toolkit toolkit;
  const auto load_part = [&](auto& loaded, const std::string& path, auto open,
                             const ToolkitPart& part) {
    if (path.empty()) return;
    if (auto opened = open(path)) {
      loaded = std::move(*opened);
    } else {
      toolkit.problems.push_back(
          fmt::format("{}, so {}; reinstall {}", opened.error().message, part.loss, part.name));
    }
  };
  load_part(toolkit.nvjitlink, files.nvjitlink, open_and_warm, parts::nvjitlink);
  load_part(toolkit.nvfatbin, files.nvfatbin, NvFatbinApi::open, parts::nvfatbin);
  load_part(
      toolkit.device_runtime, files.device_runtime,
      [](const std::string& path) { return read_file(path); }, parts::device_runtime);

  toolkit.fingerprint =
      KeyBuilder{}
          .add("nvJitLink", identity_of(toolkit.nvjitlink.build_id, files.nvjitlink))
          .add("nvFatbin", identity_of(toolkit.nvfatbin.build_id, files.nvfatbin))
          .add("device runtime", digest_of(toolkit.device_runtime))
          .finish<Fingerprint>();
  return Linker{std::make_shared<const Toolkit>(std::move(toolkit))};
}

Linker::Linker(const NvJitLinkApi& api)
    : toolkit_{std::make_shared<const Toolkit>(Toolkit{.nvjitlink = api})} {}

protocol::LibraryInfo Linker::nvjitlink() const {
  return {toolkit_->nvjitlink.version, toolkit_->nvjitlink.build_id};
}

protocol::LibraryInfo Linker::nvfatbin() const {
  return {toolkit_->nvfatbin.version, toolkit_->nvfatbin.build_id};
}

Fingerprint Linker::fingerprint() const {
  return toolkit_->fingerprint;
}

std::vector<std::string> Linker::problems() const {
  return toolkit_->problems;
}

Result<Product> Linker::make_product(const LinkJob& job, std::string& log) const {
  std::vector<Product> outputs;
  for (const LinkStep& step : job.plan.steps) {
    LinkUnits units;
    for (std::size_t i = 0; i < job.inputs.size(); ++i) {
      KILN_TRY(units.add(input_name(i), job.inputs[i].record.kind, job.inputs[i].bytes));
    }
    auto linked =
        KILN_TRY(run_step(toolkit_->nvjitlink, job.plan, step, units, toolkit_->device_runtime));
    if (outputs.empty()) log += units.remarks();
    log += linked.log;
    outputs.push_back(std::move(linked.product));
  }
  if (job.plan.output != Kind::fatbin) return std::move(outputs.front());

  auto fatbin = KILN_TRY(bundle(toolkit_->nvfatbin, outputs.empty() ? job.inputs : outputs));
  fatbin.record.names = outputs.empty() ? job.plan.names : outputs.front().record.names;
  return fatbin;
}

JobOutput Linker::link(const LinkJob& job) const {
  JobOutput output;
  Outcome& outcome = output.outcome;
  outcome.options = job.plan.steps.empty() ? std::vector<std::string>{fatbin_option}
                                           : job.plan.steps.front().options;
  std::string log = job.plan.remarks;
  auto product = make_product(job, log);
  if (product && product->bytes.size() > limits::blob_bytes) {
    product =
        Error{ErrorCode::too_large, fmt::format("the output is larger than the limit of {} MiB",
                                                limits::blob_bytes / limits::mib)};
  }
  if (product) {
    output.add(std::move(*product));
    outcome.log = std::move(log);
  } else {
    outcome.error = product.error();
  }
  return output;
}

}  // namespace kiln
