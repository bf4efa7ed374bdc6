#include "client/session/session.hpp"

#include "client/gpu/device.hpp"
#include "client/headers/path_text.hpp"
#include "client/session/default_target.hpp"
#include "client/session/link_call.hpp"
#include "client/session/replies.hpp"
#include "client/session/rounds.hpp"
#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/environment.hpp"

namespace kiln {
namespace {

/// Sends the request of a `CompileCall` or `LinkCall`, and meets each need, until `Wanted` comes
/// back.
template <class Wanted, class Call>
Result<Wanted> run_rounds(Connection& connection, const char* route, Call& call) {
  RoundProgress progress;
  while (true) {
    const std::string body = encode(call.request());
    auto reply = fetch<std::variant<Wanted, protocol::Need>>(
        connection,
        {.method = Method::post, .target = route, .body = body, .is_strict = call.is_strict()});
    if (!reply) {
      const bool is_too_large_for_proxy =
          reply.error().code == ErrorCode::too_large && connection.proxy_refuses(body.size());
      if (is_too_large_for_proxy && call.uploads().shrink()) continue;
      if (reply.error().code == ErrorCode::bad_request && call.simplify()) continue;
      return reply.error();
    }
    if (auto* wanted = std::get_if<Wanted>(&*reply)) return std::move(*wanted);
    const auto& need = std::get<protocol::Need>(*reply);
    if (!progress.may_go_on(need)) {
      return Error{ErrorCode::header_withheld,
                   fmt::format("the service still asks for files after {} rounds without progress; "
                               "is a header being rewritten all the time?",
                               RoundProgress::most_stalls)};
    }
    KILN_TRY(call.meet(need));
  }
}

Result<protocol::Answer> ask_service(Connection& connection, const char* route, auto& call) {
  auto answer = run_rounds<protocol::Answer>(connection, route, call);
  if (answer && !has_intact_bytes(*answer)) return damaged(connection);
  return answer;
}

/// For a mistake that is not in the request, where the caller would look first.
Error about(std::string_view variable, Error error) {
  error.message = fmt::format("{}: {}", variable, error.message);
  return error;
}

Error about_toolkit(const Error& error, const std::string& named, const ClientSettings& settings) {
  const bool is_from_settings = named.empty() && !settings.toolkit.empty();
  return error.code == ErrorCode::no_toolkit && is_from_settings ? about("KILN_TOOLKIT", error)
                                                                 : error;
}

Result<Architecture> default_architecture(const ClientSettings& settings) {
  if (!settings.arch.empty()) {
    auto named = parse_architecture(settings.arch);
    return named ? named : about("KILN_ARCH", named.error());
  }
  const auto gpu = current_gpu();
  if (gpu) return gpu->arch;
  return Error{ErrorCode::bad_architecture,
               fmt::format("no architecture is given, and there is no GPU to take it from ({}); "
                           "pass one like -arch=sm_90, or set KILN_ARCH",
                           gpu.error().message)};
}

Error too_large(std::string_view what, std::size_t limit) {
  return {ErrorCode::too_large,
          fmt::format("{} is larger than the limit of {} MiB; split it into smaller ones", what,
                      limit / limits::mib)};
}

}  // namespace

protocol::LinkInput to_protocol(const LinkInput& input) {
  const auto* bytes = std::get_if<std::string>(&input.content);
  if (bytes) return {digest_of(*bytes), input.label};
  return {std::get<Handle>(input.content), input.label};
}

Session::Session(ClientSettings settings)
    : settings_{with_environment(std::move(settings))},
      recaches_{is_switched_on("KILN_RECACHE")},
      connection_{settings_},
      header_caches_{settings_.home} {}

protocol::ToolkitChoice Session::toolkit_choice(const std::string& named) const {
  const std::string& name = named.empty() ? settings_.toolkit : named;
  // A name with a dot or a digest in it leaves the service no choice to make.
  const bool is_open = name.empty() || parse_number<std::uint32_t>(name);
  return {name, is_open ? installed_driver() : Version{}};
}

Result<std::unique_ptr<CompileCall>> Session::prepare(const CompileRequest& request,
                                                      const DropInMode* drop_in, Purpose purpose) {
  if (request.source.size() > limits::source_bytes) {
    return too_large("the source", limits::source_bytes);
  }
  if (const auto* content = request.headers.content(); content && content->error) {
    return *content->error;
  }
  auto options = KILN_TRY(parse_compile_options(request.options));
  if (options.architectures.empty()) {
    const auto architecture = KILN_TRY(default_architecture(settings_));
    options.architectures = {architecture};
  }

  const auto pairs = split(settings_.prefix_map, ':');
  std::vector<std::string> prefix_map(pairs.begin(), pairs.end());
  prefix_map.insert(prefix_map.end(), request.prefix_map.begin(), request.prefix_map.end());
  auto paths = PathMap::make(request.path, options, prefix_map);
  if (!paths) {
    const bool is_from_settings = std::ranges::any_of(pairs, [&](std::string_view pair) {
      const auto parsed = parse_prefix_pair(pair);
      return !parsed && parsed.error() == paths.error();
    });
    return is_from_settings ? about("KILN_PREFIX_MAP", paths.error()) : paths.error();
  }

  using enum protocol::BuiltinHeaders;
  const bool is_ltoir = request.emit == Kind::ltoir || options.has("--dlink-time-opt");
  protocol::CompileRequest message{
      .inputs = {.source = request.source,
                 .names = request.names,
                 .emit = request.emit,
                 .toolkit = toolkit_choice(request.toolkit),
                 .builtin_headers = request.stand_ins ? all : without_stand_ins},
      .envelope = {.wants_bytes = drop_in || !is_ltoir || purpose == Purpose::restore,
                   .wants_dependencies = request.dependencies,
                   .set = settings_.set,
                   .recache = recaches_ && purpose == Purpose::usual}};
  if (drop_in) {
    message.inputs.named_headers = drop_in->named_headers;
    message.inputs.builtin_headers = none;
    message.inputs.keep_ptx = true;
  }
  return std::make_unique<CompileCall>(header_caches_, std::move(message), std::move(options),
                                       *std::move(paths), request.headers);
}

std::optional<protocol::Answer> Session::prefetched(const InputsDigest& inputs,
                                                    const Prefetch::Check& agrees) {
  auto answer = prefetch_.take(inputs, agrees);
  return answer && has_intact_bytes(*answer) ? std::move(answer) : std::nullopt;
}

Result<Compiled> Session::compile(const CompileRequest& request, const DropInMode* drop_in,
                                  Purpose purpose) {
  const auto prepared = KILN_TRY(prepare(request, drop_in, purpose));
  CompileCall& compile = *prepared;
  const auto check_names = [&] {
    return drop_in ? compile.check_no_name_clash(request.path) : Result<void>{};
  };
  KILN_TRY(check_names());
  const auto checked_table = compile.request().file_table;
  const auto agrees = [&](const ReadSet& reads, protocol::Answer& answer) {
    if (!compile.agrees_with(reads)) return false;
    if (compile.request().envelope.wants_dependencies) set_dependencies(answer, reads);
    return true;
  };
  auto known =
      uses_set(purpose) ? prefetched(digest_of(compile.request().inputs), agrees) : std::nullopt;
  auto answer = known ? *std::move(known) : ask_service(connection_, "/v1/compile", compile);
  if (compile.request().file_table != checked_table) {  // The service has asked about more paths.
    KILN_TRY(check_names());
  }
  // A drop-in will next load its toolkit into the private service, so fetch the set again then.
  if (!answer && answer.error().code == ErrorCode::no_toolkit && connection_.is_private()) {
    prefetch_.forget();
  }
  if (!answer) return compile.for_caller(about_toolkit(answer.error(), request.toolkit, settings_));
  compile.note_reads(*answer);
  return Compiled{compile.for_caller(*std::move(answer)), compile.evidence()};
}

Result<protocol::Explained> Session::explain(const CompileRequest& request) {
  const auto prepared = KILN_TRY(prepare(request, nullptr, Purpose::usual));
  CompileCall& compile = *prepared;
  auto explanation = run_rounds<protocol::Explained>(connection_, "/v1/explain", compile);
  if (!explanation) return compile.for_caller(explanation.error());
  return compile.for_caller(*std::move(explanation));
}

Result<protocol::Answer> Session::link(const LinkRequest& request, Purpose purpose,
                                       std::vector<Product> lost_inputs) {
  for (const auto& [content, label] : request.inputs) {
    const auto* bytes = std::get_if<std::string>(&content);
    if (bytes && bytes->size() > limits::blob_bytes) {
      return too_large(label.empty() ? "an input" : quote(label), limits::blob_bytes);
    }
  }
  protocol::LinkRequest message{
      .options = request.options,
      .emit = request.emit,
      .toolkit = toolkit_choice(request.toolkit),
      .keep = {request.keep_kernels, request.keep_globals},
      .envelope = {.wants_bytes = request.emit != Kind::ltoir || purpose == Purpose::restore,
                   .set = settings_.set,
                   .products = std::move(lost_inputs),
                   .recache = recaches_ && purpose == Purpose::usual}};
  if (takes_default_target(request)) {
    if (const auto target = default_architecture(settings_)) message.gpu = to_string(*target);
  }
  LinkCall link{request, std::move(message)};
  const auto reads_no_files = [](const ReadSet& reads, const auto&) { return reads.files.empty(); };
  if (auto known = uses_set(purpose) ? prefetched(digest_of(link.request()), reads_no_files)
                                     : std::nullopt) {
    return *std::move(known);
  }
  auto answer = ask_service(connection_, "/v1/link", link);
  if (!answer) return about_toolkit(answer.error(), request.toolkit, settings_);
  return answer;
}

Result<Product> Session::product(const Handle& handle) {
  auto product = fetch<Product>(connection_, {Method::get, "/v1/artifacts/" + to_string(handle)});
  if (product && !is_intact(*product, handle)) return damaged(connection_);
  return product;
}

Result<Record> Session::record(const Handle& handle) {
  auto record = fetch<Record>(connection_, {Method::get, "/v1/records/" + to_string(handle)});
  if (record && handle_of(*record) != handle) return damaged(connection_);
  return record;
}

}  // namespace kiln
