// A session's calls for nvcc: its steps and whole commands.

#include "client/session/replies.hpp"
#include "client/session/session.hpp"

namespace kiln {
namespace {

/// For a command: adds to its file table for as long as the service asks about paths.
template <class Wanted>
Result<std::variant<Wanted, protocol::Need>> answer_needs(Connection& connection, const char* route,
                                                          protocol::CommandRequest request,
                                                          const Session::AnswerPaths& answer) {
  // Only a result that is published meanwhile makes a third round.
  constexpr int most_rounds = 8;
  for (int round = 1;; ++round) {
    auto reply = fetch<std::variant<Wanted, protocol::Need>>(
        connection, {Method::post, route, encode(request)});
    const auto* need = reply ? std::get_if<protocol::Need>(&*reply) : nullptr;
    if (!need || need->paths.empty() || round == most_rounds) return reply;
    answer(need->paths, request.files);
  }
}

AskedPathsKey asked_paths_key(const protocol::CommandInputs& command) {
  return KeyBuilder{}.add("command", encode(command)).finish<AskedPathsKey>();
}

}  // namespace

Result<protocol::Answer> Session::step(protocol::StepRequest request,
                                       const CompressInputs& compress) {
  request.envelope = envelope_for_nvcc();
  const auto post = [&] {
    return fetch<protocol::Reply>(connection_, {Method::post, "/v1/step", encode(request)});
  };
  auto reply = KILN_TRY(post());
  if (std::holds_alternative<protocol::Need>(reply)) {
    request.compressed_inputs = compress();
    reply = KILN_TRY(post());
  }
  auto* answer = std::get_if<protocol::Answer>(&reply);
  if (!answer || !has_intact_bytes(*answer)) return damaged(connection_);
  return std::move(*answer);
}

Result<Explanation> Session::explain(const protocol::StepRequest& request) {
  auto reply = KILN_TRY(fetch<std::variant<Explanation, protocol::Need>>(
      connection_, {Method::post, "/v1/explain/step", encode(request)}));
  auto* explanation = std::get_if<Explanation>(&reply);
  if (!explanation) return damaged(connection_);
  return std::move(*explanation);
}

Result<protocol::Reply> Session::look_up(const protocol::CommandInputs& command,
                                         const AnswerPaths& answer_paths) {
  protocol::CommandRequest request{command, {}, envelope_for_nvcc()};
  answer_paths(header_caches_.asked.recall(asked_paths_key(command)), request.files);
  auto reply =
      answer_needs<protocol::Answer>(connection_, "/v1/command", std::move(request), answer_paths);
  const auto* answer = reply ? std::get_if<protocol::Answer>(&*reply) : nullptr;
  if (answer && !has_intact_bytes(*answer)) return damaged(connection_);
  return reply;
}

Result<void> Session::publish(const protocol::CommandInputs& command,
                              protocol::CommandResult result) {
  // This machine's next hit then takes one round. A hit notes nothing: most are a container's only
  // one.
  std::vector<std::string> paths;
  for (const auto& [path, state] : result.reads.files) paths.push_back(path);
  header_caches_.asked.remember(asked_paths_key(command), std::move(paths));
  const protocol::Publication publication{{command, {}, envelope_for_nvcc()}, std::move(result)};
  KILN_TRY(connection_.call({Method::post, "/v1/publish", encode(publication)}));
  return {};
}

Result<Explanation> Session::explain(const protocol::CommandInputs& command,
                                     const AnswerPaths& answer_paths) {
  auto reply = KILN_TRY(
      answer_needs<Explanation>(connection_, "/v1/explain/command", {command}, answer_paths));
  auto* explanation = std::get_if<Explanation>(&reply);
  if (!explanation) return damaged(connection_);
  return std::move(*explanation);
}

}  // namespace kiln
