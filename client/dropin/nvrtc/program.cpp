#include "client/dropin/nvrtc/program.hpp"

#include <filesystem>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"

namespace kiln::dropin {
namespace {

/// Whether this NVRTC accepts the option, which concerns its caches, and gives the same code.
bool can_be_dropped(std::string_view option, Version nvrtc) {
  constexpr Version first_with_pch{12, 8};
  constexpr Version first_with_cache{12, 9};
  if (option == "--no-cache") return nvrtc >= first_with_cache;
  if (nvrtc < first_with_pch) return false;
  const std::string_view name = option.substr(0, option.find('='));
  const std::string_view value = option.substr(std::min(name.size() + 1, option.size()));
  if (std::error_code absent; name == "--pch-dir") {
    return std::filesystem::is_directory(value, absent);
  }
  return option == "--pch" ||
         (name != "--create-pch" && name != "--use-pch" && (value == "true" || value == "false"));
}

/// Refuses what the service would not do as NVRTC does.
Result<void> check_served_alike(const CompileRequest& request, const CompileOptions& options,
                                Version nvrtc) {
  if (!is_spelled_for_nvrtc(request.options)) {
    return unhandled("NVRTC has to judge how its options are spelled");
  }
  if (request.source.starts_with("\xEF\xBB\xBF")) {
    return unhandled("the source starts with a byte order mark");
  }
  if (request.path.ends_with('/') || request.path.find("//") != std::string::npos ||
      harmless_path(request.path) != request.path) {
    return unhandled(fmt::format("the program is named {}", quote(request.path)));
  }
  for (const std::string& option : options.dropped) {
    if (!can_be_dropped(option, nvrtc)) {
      return unhandled(fmt::format("it is given {}", quote(option)));
    }
  }
  for (const char* option : {"--enable-tile", "--tile-only", "--default-tile", "--tile-preview"}) {
    if (options.has(option)) return unhandled("Kiln does not keep Tile IR");
  }
  return {};
}

/// Spells out what NVRTC implies, where Kiln has other defaults.
void add_defaults(CompileRequest& request, const CompileOptions& options, Version nvrtc) {
  if (options.architectures.empty()) {
    request.options.emplace_back(nvrtc.major < 13 ? "-arch=compute_52" : "-arch=compute_75");
  }
  const bool has_machine_code = !options.architectures.empty() &&
                                options.architectures[0].code == Architecture::Code::machine;
  if (!has_machine_code && !options.has("--dlink-time-opt") && !options.has("--optix-ir")) {
    request.emit = Kind::ptx;
  }
}

/// With line information, the service logs absolute paths. NVRTC logs them as the caller spelled
/// them, and programs look their sources up by that spelling. This restores the program's name.
/// Empty if the log has another path that the caller may have spelled differently.
std::optional<std::string> log_as_spelled(std::string log, const std::string& program,
                                          const CompileOptions& options) {
  const std::string working_directory = std::filesystem::current_path();
  const auto absolute = [&](std::string_view path) {
    return tidy_path(join_path(working_directory, path));
  };
  std::vector<std::string> directories = options.include_directories;
  directories.emplace_back(".");
  directories.emplace_back(parent_of(program));
  for (const std::string& header : options.pre_includes) {
    directories.emplace_back(parent_of(header));
  }

  // A NUL, which no log holds, is a placeholder for the program's name.
  const std::string given = absolute(program);
  for (auto at = log.find(given); at != std::string::npos; at = log.find(given, at + 1)) {
    if (log.find_first_of("(\"", at + given.size()) == at + given.size()) {
      log.replace(at, given.size(), 1, '\0');
    }
  }
  for (const std::string& directory : directories) {
    const std::string spelled = join_path(directory.empty() ? "." : directory, "");
    if (absolute(spelled) != spelled && log.find(absolute(spelled)) != std::string::npos) {
      return std::nullopt;
    }
  }
  for (auto at = log.find('\0'); at != std::string::npos; at = log.find('\0', at)) {
    log.replace(at, 1, program);
  }
  return log;
}

/// Late versions of CUDA 12 warn of their default architecture, but only if it is named.
void drop_warning_of_default(std::string& log) {
  // Warnings about options come first. What follows them may quote the user's text.
  for (const std::string_view line : split(log, '\n')) {
    if (!line.starts_with("nvrtc: ")) return;
    if (line.starts_with("nvrtc: warning: Architectures prior to")) {
      log.erase(static_cast<std::size_t>(line.data() - log.data()), line.size() + 1);
      return;
    }
  }
}

bool has_lines_of_ptxas(std::string_view log) {
  return log.starts_with("ptxas") || log.find("\nptxas") != std::string_view::npos;
}

/// After an error of ptxas, NVRTC also has the PTX to which the log's line numbers refer.
bool is_error_in_source(const Error& error) {
  return error.code == ErrorCode::compile_error &&
         error.library_status == NVRTC_ERROR_COMPILATION && !has_lines_of_ptxas(error.log);
}

Outputs outputs_of(protocol::Answer answer) {
  Outputs served{.names = answer.products.front().record.names};
  for (auto& [record, bytes] : answer.products) {
    if (record.kind == Kind::ptx) served.ptx.swap(bytes);
    if (record.kind == Kind::cubin) served.cubin.swap(bytes);
    if (record.kind == Kind::ltoir) served.ltoir.swap(bytes);
    if (record.kind == Kind::optixir) served.optixir.swap(bytes);
  }
  return served;
}

}  // namespace

Program::Program(const RealLibrary& library, const char* source, const char* name, int header_count,
                 const char* const* headers, const char* const* header_names)
    : library_{library},
      request_{.source = source ? source : "", .path = name && *name ? name : "default_program"},
      is_whole_{source != nullptr} {
  for (int i = 0; i < header_count && is_whole_; ++i) {
    is_whole_ = headers && header_names && headers[i] && header_names[i];
    if (is_whole_) mode_.named_headers.push_back({header_names[i], headers[i]});
  }
}

void Program::add_name(const char* expression) noexcept try {
  request_.names.emplace_back(expression);
} catch (const std::exception&) {
  is_whole_ = false;
}

void Program::set_flow_callback(FlowCallback callback, void* payload) {
  callback_ = callback;
  payload_ = payload;
}

void Program::compile(int option_count, const char* const* options) noexcept try {
  served_.reset();
  const std::span words{options, static_cast<std::size_t>(options ? std::max(option_count, 0) : 0)};
  const bool is_sound = std::ssize(words) == option_count && !contains(words, nullptr);
  if (!is_whole_ || !is_sound) return;
  auto served = serve({words.begin(), words.end()});
  if (is_cancelled()) served = Outputs{.status = NVRTC_ERROR_CANCELLED};
  if (!served) {
    Remote::get().report_fallback(library_, served.error());
    return;
  }
  served_ = *std::move(served);
  // NVRTC appends the log of ptxas with a terminator of its own.
  served_->log.append(has_lines_of_ptxas(served_->log) ? 2 : 1, '\0');
  served_->ptx += '\0';
} catch (const std::exception& fault) {
  served_.reset();
  warn(fault.what());
}

Result<Outputs> Program::serve(std::vector<std::string> options) const {
  if (is_cancelled()) return Outputs{.status = NVRTC_ERROR_CANCELLED};
  const auto start = Remote::Clock::now();
  CompileRequest request = request_;
  request.options = std::move(options);
  const auto parsed = KILN_TRY(parse_compile_options(request.options));
  const Version version = reported_version(library_);
  KILN_TRY(check_served_alike(request, parsed, version));
  add_defaults(request, parsed, version);

  Remote& remote = Remote::get();
  auto compiled = remote.ask<Compiled>(
      library_,
      [request = std::move(request), mode = mode_](Session& session,
                                                   const std::string& toolkit) mutable {
        request.toolkit = toolkit;
        return session.compile(request, &mode);
      },
      callback_ ? [this] { return is_cancelled(); } : Remote::Cancelled{});
  if (!compiled && !is_error_in_source(compiled.error())) return compiled.error();
  std::optional log = compiled ? compiled->answer.log : compiled.error().log;
  if (parsed.records_paths()) log = log_as_spelled(*std::move(log), request_.path, parsed);
  if (!log) return unhandled("with line information, its log would name the headers otherwise");

  compiled ? remote.count(compiled->answer, Remote::Clock::now() - start)
           : remote.count(RunEvent::error);
  Outputs served = compiled ? outputs_of(std::move(compiled->answer))
                            : Outputs{.status = NVRTC_ERROR_COMPILATION};
  served.log = *std::move(log);
  if (parsed.architectures.empty()) drop_warning_of_default(served.log);
  return served;
}

}  // namespace kiln::dropin
