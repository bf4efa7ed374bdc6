// What needs a real browser. Chromium cannot be installed without root: `./dev browser` runs these.

#include "tests/service/calls.hpp"

namespace kiln::test {
namespace {

/// The document once its script has run. The browser can reach nothing but loopback.
std::string browse(const std::string& url) {
  const TempDir profile;
  const Finished browser =
      run({.arguments = {"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                         "--disable-background-networking", "--disable-component-update",
                         "--no-proxy-server",
                         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                         "--user-data-dir=" + profile.path().string(), "--virtual-time-budget=1500",
                         "--dump-dom", url},
           .environment = {{"HOME", profile.path()}}});
  INFO(browser.err);
  REQUIRE(browser.status == 0);
  return browser.out;
}

}  // namespace

TEST_CASE("The status page shows a tenant's jobs, with their text as text", "[.browser]") {
  const TempDir directory;
  const auto tokens = directory.write("tokens",
                                      "the-token-of-alice alice compile notebooks\n"
                                      "the-token-of-carol on-call admin\n");
  Service service{{"--listen", "127.0.0.1:0", "--tokens", tokens}};
  service.token = "the-token-of-alice";
  const auto with_header = [](const char* text) {
    return with(compile("#include \"ops.h\"\n",
                        {{"headers", json::object{{"ops.h", text + read_case("names.cu")}}},
                         {"names", json::array{"ops::fill<float, 4>"}}}),
                "User-Agent", "kiln/1.0.0 (train.py on gpu-7)");
  };
  answer(service.http(with_header("// One.\n")));
  for (int i = 0; i < 8; ++i) answer(service.http(with_header("// Two.\n")));
  problem(
      service.http(with(compile("#error <script>alert(1)</script>\n",
                                {{"program", "<img>.cu"}, {"names", json::array{"k<img src=x>"}}}),
                        "User-Agent", "<img src=x>")));

  const std::string page = browse(service.address() + "/#token=" + service.token);
  CHECK_THAT(page, ContainsSubstring(R"(<b id="hit-rate">70%</b>)"));
  CHECK_THAT(page, ContainsSubstring(R"(<span id="tenant">alice</span>)"));
  CHECK_THAT(page, ContainsSubstring(R"(<span class="label">&lt;img&gt;.cu</span>)"));
  CHECK_THAT(page, ContainsSubstring("no precompiled header: its prefix has no header yet"));
  CHECK_THAT(page, ContainsSubstring("#error &lt;script&gt;alert(1)&lt;/script&gt;"));
  CHECK_THAT(page, ContainsSubstring("ops::</span><b>fill</b>&lt;float, 4&gt;"));
  CHECK_THAT(page, ContainsSubstring("<div>sm_90</div><small>CUDA 1"));
  CHECK_THAT(page, ContainsSubstring(R"(notebooks<span class="faint"> 127.0.0.1</span>)"));
  CHECK_THAT(page, ContainsSubstring("<small>train.py on gpu-7</small>"));
  CHECK_THAT(page, ContainsSubstring("<div>Header changed</div><small>ops.h</small>"));
  CHECK_THAT(page, ContainsSubstring("<b>k</b>&lt;img src=x&gt;"));
  CHECK_THAT(page, ContainsSubstring("<small>&lt;img src=x&gt;</small>"));
  CHECK_THAT(page, !ContainsSubstring("<img") && !ContainsSubstring("on-call"));

  const std::string for_operator = browse(service.address() + "/#token=the-token-of-carol");
  CHECK_THAT(for_operator, ContainsSubstring(R"(<th scope="row">alice</th>)"));
  CHECK_THAT(for_operator, ContainsSubstring("70%</span></td><td>7</td><td>3</td><td>3</td>"));
  CHECK_THAT(for_operator, !ContainsSubstring("ops::") && !ContainsSubstring("notebooks"));

  const std::string without_token = browse(service.address());
  CHECK_THAT(without_token, ContainsSubstring(R"(<form id="sign-in">)"));
  CHECK_THAT(without_token, !ContainsSubstring("alice"));
}

TEST_CASE("A page in a real browser cannot make a loopback service compile or stop", "[.browser]") {
  const Service service{{"--listen", "127.0.0.1:0"}};
  const TempDir directory;
  const auto send = [&](const char* path) {
    return fmt::format("fetch('{}{}', {{method: 'POST', mode: 'no-cors', body: {}}});",
                       service.address(), path,
                       json::serialize(json::string{compile(tiny_kernel).body}));
  };
  const auto page = directory.write(
      "page.html", fmt::format("<script>{}{}</script>", send("/v1/compile"), send("/v1/stop")));

  browse("file://" + page.string());

  CHECK_THAT(service.get("/metrics").body, ContainsSubstring("{code=\"forbidden\"} 2\n"));
  CHECK(service.stat("compiles") == 0);
}

}  // namespace kiln::test
