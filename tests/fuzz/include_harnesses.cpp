#include "client/headers/macro_table.hpp"
#include "client/headers/path_map.hpp"
#include "compiler/prefixes.hpp"
#include "core/base/limits.hpp"
#include "tests/fuzz/harness.hpp"

namespace kiln::fuzz {
namespace {

void expect_openable(const Include& include) {
  expect(!include.name.empty() && include.name.size() <= limits::path_bytes);
  expect(!contains(include.name, '\0'));
}

/// The bytes are a header, then a source to precompile, and then a log that names headers.
void feed_includes(std::string_view bytes) {
  const Directives directives = scan_directives(bytes);
  for (const Include& include : directives.includes) expect_openable(include);

  MacroTable macros;
  for (const Macro& macro : directives.macros) macros.add(macro);
  for (const std::string& operand : directives.computed) {
    for (const Include& include : macros.headers_named_by(operand)) expect_openable(include);
  }
  for (const Include& include : macros.headers_tested_by(directives.conditions)) {
    expect_openable(include);
  }

  const std::vector<Prefix> prefixes = prefixes_of({.source = std::string{bytes}}, {});
  for (const Prefix& prefix : prefixes) expect(prefixes.front().text.starts_with(prefix.text));

  CompileOptions flags{.include_directories = {"include"}};
  const PathMap paths = PathMap::make("src/k.cu", flags, {}).value();
  expect(bytes.find("/kiln/") != std::string_view::npos || paths.with_real_paths(bytes) == bytes);
}

Seeds include_seeds() {
  return {"\xEF\xBB\xBF#include <a//b.h>\r\n%: /* c */ include_next \\\n\"c.h\" // d\n",
          "auto s = R\"x(\n#include \"no.h\"\n)x\";\n#if __has_include_next(<e.h>) && 1'000\n",
          "#define S(x) #x\n#define H(a, ...) S(a ## __VA_ARGS__.h)\n#include H(b, (c))\n",
          "#define HAS(x) __has_include(#x)\n#if HAS(a.h) || OTHER(<b.h>)\n",
          "/kiln/source/k.cu(1): error in /kiln/include1/../a.h"};
}

}  // namespace

const Harness includes{"includes", feed_includes, include_seeds};

}  // namespace kiln::fuzz
