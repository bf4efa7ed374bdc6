#include "compiler/stand_ins.hpp"

#include <array>
#include <catch2/generators/catch_generators_range.hpp>
#include <cstring>
#include <regex>
#include <set>

#include "core/base/text.hpp"
#include "service/toolkits/toolkit_search.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

// The stand-in's own string functions, as host code.
#define __device__  // NOLINT(bugprone-reserved-identifier)
namespace stand_in {
#include "compiler/stand_ins/string.h"
}  // namespace stand_in
#undef __device__

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

bool has_in_cccl(std::string_view name) {
  return std::ranges::any_of(
      find_toolkit(toolkit_directory()).value().include_directories, [&](const fs::path& include) {
        return exists(include / "cuda/std" / name) || exists(include / "cccl/cuda/std" / name);
      });
}

/// Options against the warnings that CCCL draws from the bare compiler too, as 13.3's does.
std::set<std::string> excuses_for_cccl() {
  std::string source;
  for (const char* name : {"cmath", "numbers"}) {
    if (has_in_cccl(name)) source += fmt::format("#include <cuda/std/{}>\n", name);
  }
  const std::string log = compile_bare({.source = source}).log;
  const std::regex warning{"warning #([0-9]+)"};
  std::set<std::string> options;
  for (std::sregex_iterator at{log.begin(), log.end(), warning}, end; at != end; ++at) {
    options.insert("--diag-suppress=" + at->str(1));
  }
  return options;
}

struct StandIns {
  StandIns() {
    for (const auto& [name, text] : stand_in_headers()) {
      if (name.starts_with("kiln_")) continue;
      if (exists(source_directory() / "compiler/stand_ins" / name)) {
        (name.ends_with(".h") ? of_c : of_cpp).push_back(name);
      } else if (has_in_cccl(name)) {
        from_cccl.push_back(name);
      }
    }
  }

  /// The macro that turns on the header's part of cases/stand_ins.cu.
  std::string switch_of(const std::string& name) const {
    if (name == "limits.h" || name == "climits") return "USE_limits_h";
    const bool is_from_c = contains(of_c, name.substr(1) + ".h") && name.starts_with('c');
    return "USE_" + (is_from_c ? name.substr(1) : name.substr(0, name.find('.')));
  }

  /// Includes just these headers, between two other texts, and uses each.
  CompileRequest using_all(const Words& names, std::string_view before = "",
                           std::string_view after = "") const {
    std::string source =
        fmt::format("{}#define STD {}", before, names.at(0).ends_with(".h") ? "" : "std");
    for (const std::string& name : names) {
      REQUIRE_THAT(uses, ContainsSubstring(fmt::format("#ifdef {}\n", switch_of(name))));
      source += fmt::format("\n#include <{}>\n#define {}", name, switch_of(name));
    }
    return {.source = fmt::format("{}\n{}#line 1\n{}", source, after, uses), .emit = Kind::ptx};
  }

  void check(CompileRequest request) const {
    request.options.insert(request.options.end(), excuses.begin(), excuses.end());
    const auto ptx = kiln.compile(request);
    CHECK((ptx ? ptx->log : to_string(ptx.error())) == "");
    if (ptx) CHECK_THAT(kiln.bytes(ptx), !ContainsSubstring("wrong on line"));
  }

  void check_alone(const Words& names) const {
    for (const std::string& name : names) {
      CAPTURE(name);
      check(using_all({name}));
    }
  }

  Words of_c;
  Words of_cpp;
  Words from_cccl;  ///< As far as this toolkit has them.
  const std::string uses = read_case("stand_ins.cu");
  const std::set<std::string> excuses = excuses_for_cccl();
  const Kiln kiln{{"--pch-memory", "0"}};
};

TEST_CASE_METHOD(StandIns, "Each stand-in that Kiln writes itself works alone",
                 "[stand-ins][toolkits]") {
  check_alone(of_c);
  check_alone(of_cpp);
}

TEST_CASE_METHOD(StandIns, "Each stand-in that leads to CCCL works alone",
                 "[stand-ins][toolkits][.long]") {
  check_alone(from_cccl);
  CHECK(from_cccl.empty() == !has_in_cccl("type_traits"));
}

TEST_CASE_METHOD(StandIns, "The stand-ins work together, before CCCL and after it",
                 "[stand-ins][toolkits]") {
  Words all = of_cpp;
  all.insert(all.end(), from_cccl.begin(), from_cccl.end());
  const std::string cccl =
      "#if __has_include(<cuda/std/cmath>)\n#include <cuda/std/cmath>\n"
      "#include <cuda/std/cfloat>\n#endif\n#include <cuda_fp16.h>\n";

  check(using_all(all, cccl));
  check(using_all(of_c, "", cccl));
}

TEST_CASE("A stand-in that the toolkit's CCCL cannot back says so", "[stand-ins]") {
  const Kiln kiln{{"--toolkit", source_directory() / ".env/cuda-12.9"}};
  CHECK_THAT(error_of(kiln.compile({.source = "#include <numbers>\n"})).log,
             ContainsSubstring("this toolkit lacks <cuda/std/numbers>"));
}

TEST_CASE_METHOD(StandIns, "The C headers need no CCCL, which refuses old dialects",
                 "[stand-ins]") {
  for (const char* dialect : {"-std=c++11", "-std=c++14"}) {
    CAPTURE(dialect);
    CompileRequest request = using_all(of_cpp);
    request.options = {dialect, "--no-source-include"};
    check(request);
  }
}

TEST_CASE("A source's own function, header or wish wins over a stand-in", "[stand-ins]") {
  const Kiln kiln;
  CHECK(kiln.stored_number({.source = storing("strlen(\"\")", R"(
    #include <string.h>
    __device__ size_t strlen(const char*) { return 7; })")}) == 7);
  CHECK(kiln.stored_number({.source = storing("MINE", "#include <cstdint>\n"),
                            .headers = {{"cstdint", "#define MINE 5"}}}) == 5);

  const CompileRequest without{.source = "#include <cstdint>\n", .stand_ins = false};
  CHECK_THAT(error_of(kiln.compile(without)).log, ContainsSubstring("cstdint"));
}

TEST_CASE("assert looks at NDEBUG wherever its header is included", "[stand-ins]") {
  const Kiln kiln;
  const auto ptx_after = [&](std::string_view lines) {
    return kiln.bytes(
        kiln.compile({.source = storing("(assert(*p > 3), 1)", lines), .emit = Kind::ptx}));
  };
  CHECK_THAT(ptx_after("#include <cassert>\n"), ContainsSubstring("__assertfail"));
  CHECK_THAT(ptx_after("#include <cassert>\n#define NDEBUG\n#include <cassert>\n"),
             !ContainsSubstring("__assertfail"));
}

TEST_CASE("A precompiled <math.h> still lets CCCL define its macros again", "[stand-ins][pch]") {
  const Kiln kiln;
  kiln.precompile({.source = "#include <math.h>\n"});

  const auto later = kiln.compile({.source = "#include <math.h>\n;\n#include <cuda/std/cmath>\n"});

  CHECK(later.value().log == "");
}

TEST_CASE("The stand-in's string functions agree with the C library's", "[stand-ins]") {
  constexpr std::array texts{"", "k", "kiln", "kilo", "ilk kiln", "k\xe4"};
  const char* a = GENERATE_COPY(from_range(texts));
  const char* b = GENERATE_COPY(from_range(texts));
  CAPTURE(a, b);
  const std::size_t size = std::strlen(a);
  const auto sign = [](int order) { return std::clamp(order, -1, 1); };
  const auto same = [](const void* ours, const void* theirs) { return ours == theirs; };

  CHECK(stand_in::strlen(a) == size);
  CHECK(sign(stand_in::strcmp(a, b)) == sign(std::strcmp(a, b)));
  CHECK(sign(stand_in::strncmp(a, b, 3)) == sign(std::strncmp(a, b, 3)));
  const std::size_t common = std::min(size, std::strlen(b));
  CHECK(sign(stand_in::memcmp(a, b, common)) == sign(std::memcmp(a, b, common)));
  CHECK(same(stand_in::strstr(a, b), std::strstr(a, b)));
  CHECK(same(stand_in::strchr(a, *b), std::strchr(a, *b)));
  CHECK(same(stand_in::strrchr(a, *b), std::strrchr(a, *b)));
  CHECK(same(stand_in::memchr(a, *b, size), std::memchr(a, *b, size)));

  std::string ours(32, '#');
  std::string theirs = ours;
  stand_in::strncpy(ours.data(), a, 12);
  std::strncpy(theirs.data(), a, 12);
  CHECK(ours == theirs);
  stand_in::strncat(stand_in::strcat(stand_in::strcpy(ours.data(), b), a), b, 2);
  const std::string joined = fmt::format("{}{}{}{}", b, a, std::string_view{b}.substr(0, 2), '\0');
  theirs.replace(0, joined.size(), joined);
  CHECK(ours == theirs);
  stand_in::memmove(&ours[2], &ours[size], 10);
  std::memmove(&theirs[2], &theirs[size], 10);
  CHECK(ours == theirs);
}

}  // namespace
}  // namespace kiln::test
