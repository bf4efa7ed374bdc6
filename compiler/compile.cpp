#include "compiler/compile.hpp"

#include <iterator>
#include <memory>

#include "compiler/precompiled_header.hpp"
#include "compiler/virtual_tree.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/binary/inspect.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

struct DestroyProgram {
  const Nvrtc* nvrtc;  // Outlives every program made from it.
  void operator()(nvrtcProgram program) const noexcept { nvrtc->destroy_program(&program); }
};
using Program = std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram>;

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

std::string fetch(const Nvrtc::Getter& getter, const Program& program) {
  std::size_t size = 0;
  if (getter.size(program.get(), &size) != NVRTC_SUCCESS || size == 0) return {};
  std::string bytes(size, '\0');
  if (getter.copy(program.get(), bytes.data()) != NVRTC_SUCCESS) return {};
  return bytes;
}

/// The sizes of logs and PTX count a terminator.
std::string fetch_text(const Nvrtc::Getter& getter, const Program& program) {
  std::string text = fetch(getter, program);
  text.resize(text.find_last_not_of('\0') + 1);
  return text;
}

std::string fetch_log(const Nvrtc& nvrtc, const Program& program) {
  std::string log = fetch_text(nvrtc.log, program);
  if (log.size() > limits::log_bytes) {
    log.resize(limits::log_bytes);
    log += fmt::format("\n[The log is cut at the limit of {} MiB.]\n",
                       limits::log_bytes / limits::mib);
  }
  return log;
}

bool has_tile_ir(const Nvrtc& nvrtc, const Program& program) {
  std::size_t size = 0;
  return nvrtc.tile_ir_size && nvrtc.tile_ir_size(program.get(), &size) == NVRTC_SUCCESS &&
         size > 0;
}

Error explain_failure(const Nvrtc& nvrtc, const CompileJob& job, nvrtcResult status,
                      std::string log) {
  Error error{.log = std::move(log), .library_status = status};
  const std::string version = to_string(nvrtc.version);
  const bool is_option = status == NVRTC_ERROR_INVALID_OPTION;
  if (error.log.starts_with("Command-line error: invalid or no value specified with --nv_arch") ||
      (is_option && error.log.find("--gpu-architecture") != std::string::npos)) {
    error.code = ErrorCode::bad_architecture;
    error.message = fmt::format("{} is not a target of CUDA {}",
                                to_string(job.options.architectures.front()), version);
  } else if (is_option) {
    error.code = ErrorCode::bad_option;
    error.message = fmt::format("NVRTC {} refused an option: {}", version, quote(trim(error.log)));
  } else {
    error.code = ErrorCode::compile_error;
    error.message = fmt::format("{} failed to compile", quote(base_name(job.files.program)));
    if (status != NVRTC_ERROR_COMPILATION) {
      error.message +=
          fmt::format(" with {} ({})", nvrtc.error_string(status), error.library_status);
    }
  }
  return error;
}

nvrtcResult create_and_compile(const Nvrtc& nvrtc, const CompileJob& job,
                               std::vector<std::string> options, Program& program) {
  std::ranges::move(pch::options(job.pch.step), std::inserter(options, options.begin()));
  std::vector<std::string> header_names;
  std::vector<std::string> header_texts;
  for (const auto& [name, text] : job.files.named_headers) {
    header_names.push_back(name);
    header_texts.push_back(compilable_text(text));
  }
  nvrtcProgram raw = nullptr;
  const std::string source = pch::source_for(job.pch, compilable_text(job.source));
  nvrtcResult status = nvrtc.create_program(
      &raw, source.c_str(), job.files.program.c_str(), static_cast<int>(header_names.size()),
      c_strings(header_texts).data(), c_strings(header_names).data());
  program.reset(raw);

  for (const std::string& name : job.names) {
    if (status == NVRTC_SUCCESS) status = nvrtc.add_name_expression(raw, name.c_str());
  }
  if (status != NVRTC_SUCCESS) return status;
  return nvrtc.compile_program(raw, static_cast<int>(options.size()), c_strings(options).data());
}

Result<Product> collect(const Nvrtc& nvrtc, const CompileJob& job, const Program& program,
                        Kind kind) {
  Product product;
  if (kind == Kind::cubin) product.bytes = fetch(nvrtc.cubin, program);
  if (kind == Kind::ptx) product.bytes = fetch_text(nvrtc.ptx, program);
  if (kind == Kind::ltoir) product.bytes = fetch(nvrtc.ltoir, program);
  if (kind == Kind::optixir) product.bytes = fetch(nvrtc.optixir, program);
  if (product.bytes.empty()) {
    return Error{ErrorCode::bad_option,
                 fmt::format("with these options NVRTC gives no {}", name_of(kind))};
  }
  if (product.bytes.size() > limits::blob_bytes) {
    return Error{ErrorCode::too_large,
                 fmt::format("the {} is larger than the limit of {} MiB", name_of(kind),
                             limits::blob_bytes / limits::mib)};
  }

  // NVRTC's output is trusted: if Kiln cannot parse it, the record just lists no symbols.
  Record& record = product.record;
  if (auto described = inspect_binary(product.bytes)) record = *std::move(described);
  record.kind = kind;
  record.arch = to_string(job.options.architectures.front());
  record.toolkit = to_string(nvrtc.version);
  record.blob = digest_of(product.bytes);
  for (const std::string& name : job.names) {
    const char* lowered = nullptr;
    if (nvrtc.lowered_name(program.get(), name.c_str(), &lowered) != NVRTC_SUCCESS || !lowered) {
      return Error{ErrorCode::compile_error,
                   fmt::format("NVRTC gives no symbol for {}", quote(name))};
    }
    record.names.emplace(name, lowered);
  }
  return product;
}

}  // namespace

std::vector<std::string> nvrtc_options(const CompileJob& job, Version nvrtc) {
  using protocol::BuiltinHeaders;
  CompileOptions options = job.options;
  auto& directories = options.include_directories;
  if (!job.files.headers.files.empty()) directories.emplace(directories.begin(), neutral::headers);
  if (job.builtin_headers != BuiltinHeaders::none) {
    directories.emplace_back(neutral::toolkit);
    directories.push_back(join_path(neutral::toolkit, "cccl"));
  }
  if (job.builtin_headers == BuiltinHeaders::all) directories.emplace_back(neutral::stand_ins);

  constexpr Version first_with_cache{12, 9};  // That cache would start the driver.
  if (nvrtc >= first_with_cache) options.flags.insert(options.flags.begin(), "--no-cache");
  return to_words(options);
}

JobOutput compile(const Nvrtc& nvrtc, const CompileJob& job) {
  JobOutput output;
  Outcome& outcome = output.outcome;
  outcome.options = nvrtc_options(job, nvrtc.version);

  Program program{nullptr, DestroyProgram{&nvrtc}};
  const nvrtcResult status = create_and_compile(nvrtc, job, outcome.options, program);
  std::string log = fetch_log(nvrtc, program);
  if (job.pch.step == PchPlan::Step::make) {
    const bool is_made =
        nvrtc.pch_create_status && nvrtc.pch_create_status(program.get()) == NVRTC_SUCCESS;
    auto messages = is_made ? pch::messages_of_prefix(job, log)
                            : Error{.message = "NVRTC declines to precompile the prefix"};
    if (!messages) return {.outcome = {.error = messages.error()}};
    outcome.log = *std::move(messages);
    return output;
  }
  if (job.pch.step == PchPlan::Step::use) {
    auto plain = pch::as_plain_log(job.pch, log);
    if (!plain) return {.outcome = {.error = plain.error()}};
    log = *std::move(plain);
  }
  if (status != NVRTC_SUCCESS) {
    outcome.error = explain_failure(nvrtc, job, status, std::move(log));
    return output;
  }

  std::vector kinds{job.emit};
  if (job.keep_ptx && job.emit == Kind::cubin) kinds.push_back(Kind::ptx);
  for (const Kind kind : kinds) {
    auto product = collect(nvrtc, job, program, kind);
    if (!product) return {.outcome = {.error = product.error()}};
    output.add(*std::move(product));
  }
  outcome.log = std::move(log);
  if (has_tile_ir(nvrtc, program)) {
    outcome.log += "warning: the tile kernels are left out, since Kiln does not keep Tile IR\n";
  }
  return output;
}

}  // namespace kiln
