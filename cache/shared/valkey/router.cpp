#include "cache/shared/valkey/router.hpp"

#include "core/base/text.hpp"

namespace kiln {
namespace {

/// Two are usual: MOVED, then ASK. More come only while the nodes disagree.
constexpr unsigned most_redirects = 5;

/// A command that has yet to be answered, and where to send it.
struct Pending {
  std::size_t index = 0;
  Redirect target;
};

class Router {
 public:
  Router(ValkeyPool& pool, std::span<const resp::Command> commands, ValkeyCaller caller)
      : pool_{pool}, commands_{commands}, caller_{caller} {
    result_.replies.resize(commands.size());
  }

  RoutedReplies run(const SlotMap& map) && {
    for (std::size_t index = 0; index < commands_.size(); ++index) {
      if (const HostPort* primary = map.primary_of(key_in(commands_[index]))) {
        pending_.push_back({index, {*primary}});
      }
    }
    for (unsigned round = 0; round <= most_redirects && !pending_.empty(); ++round) {
      std::ranges::sort(pending_, {}, &Pending::index);
      std::map<HostPort, std::vector<Pending>> by_server;
      for (Pending& command : std::exchange(pending_, {})) {
        by_server[command.target.server].push_back(std::move(command));
      }
      for (const auto& [server, batch] : by_server) send(server, batch);
    }
    if (!pending_.empty()) note_problem("the nodes of the cluster redirect to each other");
    return std::move(result_);
  }

 private:
  void send(const HostPort& server, const std::vector<Pending>& batch) {
    if (caller_ == ValkeyCaller::request && pool_.is_down(server)) return;
    resp::Pipeline pipeline;
    for (const Pending& command : batch) {
      if (command.target.is_ask) pipeline.add({"ASKING"});
      pipeline.add(commands_[command.index]);
    }
    auto replies = pool_.exchange(server, pipeline, caller_);
    if (!replies) {
      note_problem(replies.error().message);
      return;
    }
    auto reply = replies->begin();
    for (const Pending& command : batch) {
      if (command.target.is_ask) ++reply;
      take(server, command.index, std::move(*reply++));
    }
  }

  void take(const HostPort& server, std::size_t index, resp::Value reply) {
    if (!reply.is_error()) {
      result_.replies[index] = std::move(reply);
    } else if (const auto redirect = redirect_in(reply, server)) {
      result_.has_moved |= !redirect->is_ask;
      pending_.push_back({index, *redirect});
    } else if (const ErrorScope scope = scope_of(reply.text); scope == ErrorScope::key) {
      if (result_.key_error.empty()) result_.key_error = std::move(reply.text);
    } else {
      result_.was_refused |= scope == ErrorScope::command;
      note_problem(fmt::format("{}: it answers {}", to_string(server), quote(reply.text)));
    }
  }

  void note_problem(std::string problem) {
    if (result_.problem.empty()) result_.problem = std::move(problem);
  }

  ValkeyPool& pool_;
  std::span<const resp::Command> commands_;
  ValkeyCaller caller_;
  std::vector<Pending> pending_;
  RoutedReplies result_;
};

}  // namespace

RoutedReplies route(ValkeyPool& pool, const SlotMap& map, std::span<const resp::Command> commands,
                    ValkeyCaller caller) {
  return Router{pool, commands, caller}.run(map);
}

}  // namespace kiln
