#include "service/api/respond.hpp"
#include "service/api/routes.hpp"
#include "service/encoding/json_fields.hpp"

namespace kiln::api {
namespace {

using protocol::ToolkitInfo;

/// The caller's own come first.
Response get_toolkits(Backend& backend, const Request& request) {
  std::vector<ToolkitInfo> listed = *backend.offer.load(request.toolkit_places).value();
  const Toolkits::List loaded = backend.toolkits.list();
  for (const ToolkitInfo& other : *loaded) {
    if (std::ranges::count(listed, other.fingerprint, &ToolkitInfo::fingerprint) == 0) {
      listed.push_back(other);
    }
  }
  return respond(request, listed);
}

Response post_toolkit(Toolkits& toolkits, const Request& request) {
  if (request.is_binary()) {
    const auto path = decode_in_full<std::string>(request.body, "the request");
    return respond(request, toolkits.load_for_caller(path.value()));
  }
  const auto document = parse_json(std::move(request.body));
  const JsonFields fields{document, "the request", {"path"}};
  return respond(request, toolkits.load_for_caller(std::string{fields.required_text("path")}));
}

/// A toolkit's code is trusted with every tenant's source, so only an operator's flags name one.
Response refuse_toolkit(const Request& request) {
  return problem(request, {ErrorCode::forbidden,
                           "only a private service takes a toolkit from a caller; give this one "
                           "the toolkit with kilnd --toolkit"});
}

}  // namespace

Routes toolkit_routes(Backend& backend, boost::asio::thread_pool& pool, bool is_private) {
  const auto adopt = std::bind_front(post_toolkit, std::ref(backend.toolkits));
  return {
      {"GET", "/v1/toolkits", Role::read,
       run_on(pool, std::bind_front(get_toolkits, std::ref(backend)))},
      {"POST", "/v1/toolkits", Role::admin,
       is_private ? run_on(backend.offer.loading_thread(), adopt) : run_inline(refuse_toolkit)},
  };
}

}  // namespace kiln::api
