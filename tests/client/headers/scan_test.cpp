#include "client/headers/directives.hpp"
#include "client/headers/macro_table.hpp"
#include "core/base/text.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

std::string spelled(const std::vector<Include>& includes) {
  std::vector<std::string> names;
  names.reserve(includes.size());
  for (const auto& [name, is_quoted, is_next] : includes) {
    names.push_back(fmt::format("{}{}{}", is_next ? "next" : "", is_quoted ? '"' : '<', name));
  }
  std::ranges::sort(names);
  return join(names, " ");
}

std::string found_in(std::string_view text) {
  return spelled(scan_directives(text).includes);
}

std::string computed_in(std::string_view text) {
  const Directives directives = scan_directives(text);
  MacroTable table;
  for (const Macro& macro : directives.macros) table.add(macro);
  return spelled(table.headers_named_by(directives.computed.at(0)));
}

TEST_CASE("The scan finds includes as the preprocessor would", "[scan]") {
  CHECK(found_in("#include <a>\n  # /* c */ include\"b\"\n%:include_next <c>") == "\"b <a next<c");
  CHECK(found_in("#inc\\\nlude \\\r\n<a//b.h> // <c>\r\n") == "<a//b.h");
  CHECK(found_in("#if __has_include(<a>) && __has_include_next( \"b\" )") == "<a next\"b");
  CHECK(found_in("int n = 1'000; char c = '\"';\n#include <a>") == "<a");
}

TEST_CASE("The scan takes a header's name in a condition for a lookup, whatever the macro",
          "[scan]") {
  CHECK(found_in("#if HAS(<a>) || defined(B)\n#elif _CCCL_HAS_INCLUDE( \"b\" )") == "\"b <a");
  CHECK(found_in("#if (A < B) && (C > D)\n#define SAY print(\"a\")").empty());
}

TEST_CASE("The scan is not misled by comments and strings", "[scan]") {
  CHECK(found_in("/*\n#include <a>\n*/ // \\\n#include <b>\n").empty());
  CHECK(found_in("auto s = R\"x(\n#include <a>\n)\"\n#include <b>\n)x\";\n#include <c>") == "<c");
  CHECK(found_in("auto s = \"/*\";\n#include <a>\nint x; #include <b>") == "<a");
}

TEST_CASE("A computed include is tried with every definition of its macros", "[scan]") {
  CHECK(computed_in("#define H \"a.h\"\n#define H <b.h>\n#include H") == "\"a.h <b.h");
  CHECK(computed_in("#define S(x) #x\n#define P(n) S(v##n/k.h)\n#define Q(n) P(n)\n#define V 2\n"
                    "#include Q(V)")
            .find("\"v2/k.h") != std::string::npos);
  CHECK(computed_in("#define A B B B B\n#define B A A A A\n#include A").empty());
}

}  // namespace
}  // namespace kiln::test
