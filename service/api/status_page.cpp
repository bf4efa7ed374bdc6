#include "core/base/text.hpp"
#include "service/api/operator_routes.hpp"
#include "service/encoding/base64.hpp"

namespace kiln::api {
namespace {

constexpr std::string_view markup =
#include "page/index.html.inc"
    ;
constexpr std::string_view style =
#include "page/style.css.inc"
    ;
constexpr std::string_view script =
#include "page/elements.js.inc"
#include "page/jobs.js.inc"
#include "page/script.js.inc"
    ;

/// How a Content-Security-Policy allows exactly this style or script.
std::string hash_source(std::string_view content) {
  return fmt::format("'sha256-{}'", to_base64(digest_of(content).view()));
}

Response assemble() {
  std::string page{markup};
  const auto fill = [&](std::string_view end_tag, std::string_view content) {
    page.insert(page.rfind(end_tag), content);
  };
  fill("</style>", style);
  fill("</script>", script);
  // Should a caller's text ever become markup, the browser still runs and fetches none of it.
  return {.media_type = "text/html; charset=utf-8",
          .body = std::move(page),
          .fields = fmt::format("Content-Security-Policy: default-src 'none'; connect-src 'self'; "
                                "img-src data:; base-uri 'none'; form-action 'none'; "
                                "frame-ancestors 'none'; style-src {}; script-src {}\r\n",
                                hash_source(style), hash_source(script))};
}

}  // namespace

Response get_status_page(const Request&) {
  static const Response page = assemble();
  return page;
}

}  // namespace kiln::api
