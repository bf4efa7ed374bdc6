#include "client/session/session.hpp"

#include "client/gpu/device.hpp"
#include "client/session/default_target.hpp"
#include "client/session/rounds.hpp"
#include "core/base/codec.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

template <class Reply>
Result<Reply> call(Connection& connection, const HttpCall& http) {
  const auto body = connection.call(http);
  if (!body) return body.error();
  if (auto reply = decode<Reply>(*body)) return *std::move(reply);
  return Error{ErrorCode::unreachable,
               fmt::format("the reply from {} cannot be read{}", quote(connection.address()),
                           connection.age_difference())};
}

/// Sends `exchange.request()`, and has the exchange meet each need, until `Wanted` comes back.
template <class Wanted, class Exchange>
Result<Wanted> negotiate(Connection& connection, const char* route, Exchange& exchange) {
  RoundProgress progress;
  while (true) {
    const std::string body = encode(exchange.request());
    auto reply = call<std::variant<Wanted, protocol::Need>>(
        connection, {.method = Method::post,
                     .target = route,
                     .body = body,
                     .is_strict = exchange.request().envelope.recache});
    if (!reply) {
      const bool is_too_large_for_proxy =
          reply.error().code == ErrorCode::too_large && connection.proxy_refuses(body.size());
      if (is_too_large_for_proxy && exchange.uploads().shrink()) continue;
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
    if (auto met = exchange.meet(need); !met) return met.error();
  }
}

Error damaged(const Connection& connection) {
  return {ErrorCode::unreachable,
          fmt::format("the bytes from {} do not match their digest", quote(connection.address()))};
}

Result<protocol::Answer> verified(Result<protocol::Answer> answer, const Connection& connection) {
  if (!answer) return answer;
  const auto is_damaged = [](const Product& product) {
    return !product.bytes.empty() && digest_of(product.bytes) != product.record.blob;
  };
  if (answer->products.empty() || std::ranges::any_of(answer->products, is_damaged)) {
    return damaged(connection);
  }
  return answer;
}

Result<Architecture> default_architecture(const ClientSettings& settings) {
  if (!settings.arch.empty()) return parse_architecture(settings.arch);
  const auto gpu = current_gpu();
  if (gpu) return gpu->arch;
  return Error{ErrorCode::bad_architecture,
               fmt::format("no architecture is given, and there is no GPU to take it from ({}); "
                           "pass one like -arch=sm_90, or set KILN_ARCH",
                           gpu.error().message)};
}

/// One link request over its rounds. It must not outlive the request that it is made from.
class LinkCall {
 public:
  LinkCall(const LinkRequest& link, protocol::LinkRequest request) : request_{std::move(request)} {
    for (const auto& [content, label] : link.inputs) {
      if (const auto* bytes = std::get_if<std::string>(&content)) {
        const BlobDigest digest = digest_of(*bytes);
        files_.emplace(digest, bytes);
        request_.inputs.push_back({digest, label});
      } else {
        request_.inputs.push_back({std::get<Handle>(content), label});
      }
    }
  }

  const protocol::LinkRequest& request() const { return request_; }
  Uploads& uploads() { return uploads_; }

  Result<void> meet(const protocol::Need& need) {
    uploads_.next_round(need);
    for (const BlobDigest& digest : need.blobs) {
      const auto file = files_.find(digest);
      if (file == files_.end()) {
        return Error{.message = "the service asks for bytes that the request does not name"};
      }
      if (!uploads_.add(*file->second)) break;
    }
    return {};
  }

 private:
  protocol::LinkRequest request_;
  Uploads uploads_{request_.envelope};
  std::unordered_map<BlobDigest, const std::string*> files_;
};

bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value && !contains(std::array{"", "0", "false", "no", "off"}, lower_case(value));
}

Error too_large(std::string_view what, std::size_t limit) {
  return {ErrorCode::too_large,
          fmt::format("{} is larger than the limit of {} MiB", what, limit / limits::mib)};
}

}  // namespace

Session::Session(ClientSettings settings)
    : settings_{with_environment(std::move(settings))},
      recaches_{is_switched_on("KILN_RECACHE")},
      connection_{settings_},
      disk_{.asked = AskedPaths{settings_.home}} {}

protocol::ToolkitChoice Session::toolkit_choice(const std::string& named) const {
  const std::string& name = named.empty() ? settings_.toolkit : named;
  // A name with a dot or a digest in it leaves the service no choice to make.
  const bool is_open = name.empty() || parse_number<std::uint32_t>(name);
  return {name, is_open ? installed_driver() : Version{}};
}

Result<std::unique_ptr<CompileCall>> Session::prepare(const CompileRequest& request,
                                                      const NvrtcManner* manner, Purpose purpose) {
  if (request.source.size() > limits::source_bytes) {
    return too_large("the source", limits::source_bytes);
  }
  if (const auto* content = request.headers.content(); content && content->error) {
    return *content->error;
  }
  auto options = parse_compile_options(request.options);
  if (!options) return options.error();
  if (options->architectures.empty()) {
    const auto architecture = default_architecture(settings_);
    if (!architecture) return architecture.error();
    options->architectures = {*architecture};
  }

  std::vector<std::string> prefix_map;
  for (const std::string_view pair : split(settings_.prefix_map, ':'))
    prefix_map.emplace_back(pair);
  prefix_map.insert(prefix_map.end(), request.prefix_map.begin(), request.prefix_map.end());
  auto paths = PathMap::make(request.path, *options, prefix_map);
  if (!paths) return paths.error();

  using enum protocol::BuiltinHeaders;
  const bool is_ltoir = request.emit == Kind::ltoir || options->has("--dlink-time-opt");
  protocol::CompileRequest message{
      .inputs = {.source = request.source,
                 .names = request.names,
                 .emit = request.emit,
                 .toolkit = toolkit_choice(request.toolkit),
                 .builtin_headers = request.stand_ins ? all : without_stand_ins},
      .envelope = {.wants_bytes = manner || !is_ltoir || purpose == Purpose::restore,
                   .wants_dependencies = request.dependencies,
                   .set = settings_.set,
                   .recache = recaches_ && purpose == Purpose::usual}};
  if (manner) {
    message.inputs.named_headers = manner->named_headers;
    message.inputs.builtin_headers = none;
    message.inputs.keep_ptx = true;
  }
  return std::make_unique<CompileCall>(disk_, std::move(message), *std::move(options),
                                       *std::move(paths), request.headers);
}

std::optional<protocol::Answer> Session::prefetched(const InputsDigest& inputs,
                                                    const Prefetch::Check& agrees) {
  auto answer = prefetch_.take(inputs, agrees);
  if (!answer) return std::nullopt;
  auto sound = verified(*std::move(answer), connection_);
  return sound ? std::optional{*std::move(sound)} : std::nullopt;
}

std::optional<protocol::Answer> Session::prefetched(CompileCall& compile) {
  std::vector<std::string> dependencies;
  auto answer = prefetched(digest_of(compile.request().inputs), [&](const ReadSet& reads) {
    if (compile.request().envelope.wants_dependencies) dependencies = reads.found_paths();
    return compile.agrees_with(reads);
  });
  if (answer) answer->dependencies = std::move(dependencies);
  return answer;
}

Result<Compiled> Session::compile(const CompileRequest& request, const NvrtcManner* manner,
                                  Purpose purpose) {
  const auto prepared = prepare(request, manner, purpose);
  if (!prepared) return prepared.error();
  CompileCall& compile = **prepared;
  const auto check_names = [&] {
    return manner ? compile.check_names_stay_apart(request.path) : Result<void>{};
  };
  if (const auto apart = check_names(); !apart) return apart.error();
  const auto checked_table = compile.request().file_table;
  auto known = uses_set(purpose) ? prefetched(compile) : std::nullopt;
  auto answer = known ? *std::move(known)
                      : verified(negotiate<protocol::Answer>(connection_, "/v1/compile", compile),
                                 connection_);
  if (compile.request().file_table != checked_table) {  // The service has asked about more paths.
    if (const auto apart = check_names(); !apart) return apart.error();
  }
  // A private service is about to be given the toolkit, and with it more of the set.
  if (!answer && answer.error().code == ErrorCode::no_toolkit && connection_.is_private())
    prefetch_.forget();
  if (!answer) return compile.for_caller(answer.error());
  return Compiled{compile.for_caller(*std::move(answer)), compile.evidence()};
}

Result<Explanation> Session::explain(const CompileRequest& request) {
  const auto prepared = prepare(request, nullptr, Purpose::usual);
  if (!prepared) return prepared.error();
  CompileCall& compile = **prepared;
  auto explanation = negotiate<Explanation>(connection_, "/v1/explain", compile);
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
  const auto reads_no_files = [](const ReadSet& reads) { return reads.files.empty(); };
  if (auto known = uses_set(purpose) ? prefetched(digest_of(link.request()), reads_no_files)
                                     : std::nullopt) {
    return *std::move(known);
  }
  return verified(negotiate<protocol::Answer>(connection_, "/v1/link", link), connection_);
}

Result<Product> Session::product(const Handle& handle) {
  auto product = call<Product>(connection_, {Method::get, "/v1/artifacts/" + to_string(handle)});
  if (product && !is_intact(*product, handle)) return damaged(connection_);
  return product;
}

Result<Record> Session::record(const Handle& handle) {
  auto record = call<Record>(connection_, {Method::get, "/v1/records/" + to_string(handle)});
  if (record && handle_of(*record) != handle) return damaged(connection_);
  return record;
}

}  // namespace kiln
