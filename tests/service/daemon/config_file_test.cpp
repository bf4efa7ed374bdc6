#include "service/daemon/config_file.hpp"

#include "core/base/text.hpp"
#include "service/daemon/settings.hpp"
#include "tests/support/files.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

/// As "name=value|value;".
std::string settings_in(const std::string& text) {
  const TempDir directory;
  std::string listed;
  for (const auto& [name, values, line] : read_config_file(directory.write("c.toml", text))) {
    listed += fmt::format("{}={};", name, join(values, "|"));
  }
  return listed;
}

TEST_CASE("A comment after a list of several lines takes no later setting along", "[config]") {
  const TempDir directory;
  const std::string config = directory.write(
      "c.toml", "allow-host = [\n  \"a.example\",\n]  # our names\ntokens = \"tokens\"\n");

  const Settings settings = read_settings(std::array{"kilnd", "--config", config.c_str()}).value();

  CHECK(settings.access.tokens_file == "tokens");
  CHECK(settings.access.allowed_hosts == std::vector<std::string>{"a.example"});
}

TEST_CASE("A configuration is read as TOML", "[config]") {
  for (const auto& [text, expected] :
       Cases{{"", ""},
             {"b = [ # one ]\n 'x', # two\n\n \"y # z\" ]\na = 1", "b=x|y # z;a=1;"},
             {"a = 1_024\nb = 0x10\nc = true\nd = 1.5\ne = []", "a=1024;b=16;c=true;d=1.5;e=;"},
             {R"("a" = "tab\t\u00e9" # "quoted")", "a=tab\té;"},
             {"a = 'C:\\dir'\nb = \"\"\"\nlong\\\n  er\"\"\"", "a=C:\\dir;b=longer;"},
             {"a=1\r\nb='x'\r\n", "a=1;b=x;"}}) {
    CAPTURE(text);
    CHECK(settings_in(text) == expected);
  }
}

TEST_CASE("What the first release read rightly means the same, though it is not TOML", "[config]") {
  for (const auto& [text, expected] : Cases{
           {"a = 20G\nb = /var/lib/kiln # Here.\nc = 2", "a=20G;b=/var/lib/kiln;c=2;"},
           {"a = 127.0.0.1:80\nb = valkey://:p=w@host/0", "a=127.0.0.1:80;b=valkey://:p=w@host/0;"},
           {"a = x, 'y z'\nb = x y\nc = [x, y]", "a=x|y z;b=x|y;c=x|y;"},
           {"a = 1\nb = [\n  x.example,\n  y.example\n]\nc = 2", "a=1;b=x.example|y.example;c=2;"},
           {"abc = 'x'\nabc = [\n'y', # Why.\n]\nb = 2", "abc=x;abc=y;b=2;"},
           {"; A comment\n[default]\nprivate\na = 1", "private=true;a=1;"},
           {"[default]\na = 1", "a=1;"},
           {"a = valkey://[::1]:1\nb = /home/o'neil\nc = x=y",
            "a=valkey://[::1]:1;b=/home/o'neil;c=x=y;"},
           {"\"a\" = 1G\nb = \"x\" 'y z'\nc = 2024-01-01", "a=1G;b=x|y z;c=2024-01-01;"},
           {"\"\"\"\nA comment\nb = 2\n\"\"\"\na = 1", "a=1;"},
           {"a = 1\n# Gr\xF6\xDF"
            "e\nb = \"caf\xE9\" # \xE9\nc = 3",
            "a=1;b=caf\xE9;c=3;"}}) {
    CAPTURE(text);
    CHECK(settings_in(text) == expected);
  }
}

TEST_CASE("A syntax error stops the reading, and gives its line", "[config]") {
  for (const auto& [text, line] : Cases{{"b = \"unclosed\nc = 1", "3"},
                                        {"b = [\n 'x',\nc = 1", "5"},
                                        {"b = ['x' 'y']", "3"},
                                        {"b = 'x' y", "3"},
                                        {"b = x tokens=/t", "3"},
                                        {"b = [x,\ntokens=/t]", "3"},
                                        {"b = = 2", "3"},
                                        {"b =\nc = 1", "3"},
                                        {"b 2", "3"},
                                        {"\n]", "4"},
                                        {R"(b = "\q")", "3"},
                                        {"[server]\nb = 1", "3"},
                                        {"b.c = 1", "3"},
                                        {"b = [[1]]", "3"}}) {
    CAPTURE(text);
    for (const std::string first : {"a = 1\n\n", "a = 20G\n\n"}) {
      CHECK_THROWS_WITH(settings_in(first + text),
                        ContainsSubstring(fmt::format("line {}:", line)));
    }
  }
}

}  // namespace
}  // namespace kiln::test
