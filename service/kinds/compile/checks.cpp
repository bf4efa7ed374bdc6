#include "service/kinds/compile/checks.hpp"

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

Error past_limit(std::string_view what, std::size_t limit, std::string_view unit = "") {
  return {ErrorCode::too_large, fmt::format("{} the limit of {}{}", what, limit, unit)};
}

Result<void> check_names_and_sizes(const protocol::CompileInputs& inputs) {
  if (inputs.source.size() > limits::source_bytes) {
    return past_limit("the source is larger than", limits::source_bytes / limits::mib, " MiB");
  }
  if (inputs.names.size() > limits::name_expressions) {
    return past_limit("more name expressions than", limits::name_expressions);
  }
  if (header_layers(inputs).size() > protocol::most_header_layers) {
    return past_limit("more layers of in-memory headers than", protocol::most_header_layers);
  }
  if (std::max(inputs.program.size(), inputs.directory.size()) > limits::path_bytes) {
    return past_limit("a path is longer than", limits::path_bytes, " bytes");
  }
  for (const std::string& name : inputs.names) {
    if (trim(name).empty() || contains(name, '\0')) {
      return Error{ErrorCode::bad_request, fmt::format("{} is not a name expression", quote(name))};
    }
  }
  for (const auto& header : inputs.named_headers) {
    if (contains(header.name, '\0')) {
      return Error{ErrorCode::bad_request,
                   fmt::format("{} is not a header's name", quote(header.name))};
    }
  }
  return {};
}

Result<void> check_target(const std::vector<Architecture>& targets, Kind emit) {
  if (targets.empty()) {
    return Error{ErrorCode::bad_architecture,
                 "no architecture is given; pass one like -arch=sm_90"};
  }
  if (targets.size() > 1) {
    return Error{
        ErrorCode::bad_architecture,
        fmt::format("one {} cannot be for both {} and {}; pass one -arch, or --emit fatbin",
                    name_of(emit), to_string(targets[0]), to_string(targets[1]))};
  }
  if (emit == Kind::cubin && targets[0].code == Architecture::Code::ptx) {
    Architecture machine = targets[0];
    machine.code = Architecture::Code::machine;
    return Error{ErrorCode::bad_architecture,
                 fmt::format("{} has no machine code; pass --emit ptx, or -arch={} for a cubin",
                             to_string(targets[0]), to_string(machine))};
  }
  return {};
}

/// The options, with the one that makes NVRTC give `emit` if that takes one.
Result<CompileOptions> options_for(std::vector<std::string> words, std::optional<Kind>& emit) {
  auto options = parse_compile_options(words);
  if (!options) return options;
  for (const auto& [kind, option] :
       {std::pair{Kind::ltoir, "--dlink-time-opt"}, std::pair{Kind::optixir, "--optix-ir"}}) {
    if (options->has(option)) {
      if (emit.value_or(kind) != kind) {
        return Error{ErrorCode::bad_option, fmt::format("{} gives {}, but {} is asked for", option,
                                                        name_of(kind), name_of(*emit))};
      }
      emit = kind;
    } else if (emit == kind) {
      words.emplace_back(option);
      options = parse_compile_options(words);
    }
  }
  return options;
}

std::string absolute(std::string_view path, std::string_view base) {
  return harmless_path(path.empty() ? base : join_path(base, path));
}

}  // namespace

Result<CompileJob> check_compile(protocol::CompileInputs inputs) {
  KILN_TRY(check_names_and_sizes(inputs));
  auto options = KILN_TRY(options_for(std::move(inputs.options), inputs.emit));

  const Kind emit = inputs.emit.value_or(Kind::cubin);
  if (emit == Kind::fatbin || emit == Kind::object || emit == Kind::library ||
      emit == Kind::files) {
    return Error{ErrorCode::bad_request,
                 fmt::format("one compile gives a cubin, PTX or LTO-IR, not a {}; a link of their "
                             "handles can give a fatbin",
                             name_of(emit))};
  }
  KILN_TRY(check_target(options.architectures, emit));

  if (base_name(inputs.program).empty()) inputs.program += "kernel.cu";
  return CompileJob{.source = std::move(inputs.source),
                    .options = std::move(options),
                    .names = std::move(inputs.names),
                    .emit = emit,
                    .keep_ptx = inputs.keep_ptx,
                    .builtin_headers = inputs.builtin_headers,
                    .files = {.program = tidy_path(absolute(inputs.program, neutral::source)),
                              .directory = tidy_path(absolute(inputs.directory, neutral::working)),
                              .named_headers = std::move(inputs.named_headers)}};
}

}  // namespace kiln
