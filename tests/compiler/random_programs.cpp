#include "tests/compiler/random_programs.hpp"

#include "core/base/text.hpp"

namespace kiln::test {
namespace {

using Pieces = std::vector<std::string>;

// NOLINTBEGIN(bugprone-suspicious-missing-comma): some pieces take two lines.
const Pieces pragmas{
    "#pragma pack(1)\n",
    "#pragma pack(2)\n",
    "#pragma pack()\n",
    "#pragma pack(push, 2)\n#define PACK_PUSHED\n",
    "#pragma pack(push, label, 4)\n#define PACK_PUSHED\n",
    "#pragma pack(push, 1)\n#pragma pack(push, 4)\n#pragma pack(pop)\n",
    "#pragma push_macro(\"VALUE\")\n#undef VALUE\n#define VALUE @\n",
    "#pragma pop_macro(\"VALUE\")\n",
    "#pragma nv_diag_suppress 177\n",
    "#pragma nv_diag_default 177\n",
    "#pragma nv_diag_error 550\n",
    "#pragma nv_diag_suppress declared_but_not_referenced, 68\n",
    "#pragma nv_diag_once 177\n",
    "#define DIAGNOSTIC_PUSHED\n#pragma nv_diagnostic push\n#pragma nv_diag_suppress 177\n",
    "#pragma nv_diagnostic push\n#pragma nv_diag_error 177\n#pragma nv_diagnostic pop\n",
    "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused\"\n",
    "#pragma GCC visibility push(hidden)\n",
    "#pragma GCC system_header\n",
    "#pragma STDC FP_CONTRACT OFF\n",
    "#pragma once\n",
    "#pragma region part\n",
    "#pragma ident \"number @\"\n",
    "#pragma weak twice\n",
    "#pragma redefine_extname twice doubled\n",
    "#pragma hdrstop\n",
    "#pragma message(\"number @\")\n",
    "#pragma nv_exec_check_disable\n",
    "#pragma unroll 2\n",
};

const Pieces macros{
    "#undef VALUE\n#define VALUE @\n",
    "#undef VALUE\n",
    "#undef VALUE\n#define VALUE __LINE__\n",
    "#undef VALUE\n#define VALUE sizeof(__BASE_FILE__)\n",
    "#undef VALUE\n#define VALUE (@ /* inside */ + 1) // after\n",
    "#undef VALUE\n#define VALUE \"// no comment\"[@ % 5]\n",
    "#ifndef VALUE\n#define VALUE __COUNTER__\n#endif\n",
    "#if __LINE__ % 2\n#undef SIDE\n#define SIDE @\n#endif\n",
    "#if 0\n#error skipped\n#elif defined(VALUE)\n#undef SIDE\n#define SIDE @\n#else\n#endif\n",
    "#if __has_include(<absent.h>) || __INCLUDE_LEVEL__ > 1\n#undef SIDE\n#define SIDE @\n#endif\n",
    "  #  ifdef __CUDA_ARCH__\n#undef SIDE\n%:define SIDE __CUDA_ARCH__\n#endif\n",
    "#if 1 && (2 > 1)\n#undef SIDE\n#define SIDE @\n#endif\n",
    "#define UNUSED_@(...) __VA_ARGS__\n",
};

const Pieces comments{
    "\n",
    "\f\t\n",
    "// A comment, number @.\n",
    "/* #include <absent.h>\n#pragma pack(1) */\n",
    "/* Before */ #define AFTER_COMMENT_@\n",
    "/* Two\nlines */ #if __LINE__ % 2\n#undef SIDE\n#define SIDE @\n#endif\n",
};

/// These end what can be precompiled of a source, or would if they were understood.
const Pieces breaks{
    "#if __LINE__ % 2 /*\n*/\n#undef SIDE\n#define SIDE @\n#endif\n",
    "#if /*\n*/ __LINE__ % 2\n#undef SIDE\n#define SIDE @\n#endif\n",
    "#undef VALUE\n#define VALUE \\\n  __LINE__\n",
    "// Continued \\\n#error hidden\n",
    "// Continued after a blank \\ \n#undef VALUE\n",
    "// A trigraph \?\?/\n#undef VALUE\n",
    "#\n#undef VALUE\n",
    "#if 1\n# /* Nothing. */\n#endif\n",
    "#line 1@\n",
    "#line 2@ \"other.cu\"\n",
    "# 3@ \"marker.cu\"\n",
};

const Pieces declarations{
    "struct Pair@ { char c; double d; };\n__device__ int pair@ = sizeof(Pair@);\n",
    "#pragma pack(push, 1)\nstruct Wire@ { char c; int i; };\n#pragma pack(pop)\n",
    "_Pragma(\"pack(2)\")\n",
    "struct Before@;\n_Pragma(\"pack(push, 1)\") // And no token.\n",
    "__device__ int line@ = __LINE__;\n",
    "namespace { __device__ int hidden@ = @; }\n__device__ int* address@ = &hidden@;\n",
    "__constant__ float table@[2] = {@.5f};\n",
    "static __device__ __noinline__ int local@(int x) { static int n; return n += x; }\n"
    "__device__ int call@() { return local@(@); }\n",
    "template <class T> struct Late@ { char c; T t; };\n#undef LATE\n#define LATE Late@<double>\n",
    "template <int N> __device__ int times@(int x) { int spare; return N * x; }\n"
    "#undef CALL\n#define CALL times@<3>\n",
    "template <class T> __device__ int later@(T) { return @; }\n"
    "__device__ int early@() { return later@('c'); }\n",
    "__global__ void shares@(int* p) { __shared__ int s[@]; s[*p] = 1; *p = s[1]; }\n",
    "__device__ int says@() { return printf(\"%s %d\\n\", __func__, @); }\n",
    "namespace space@ { enum { used@ = @ }; }\nusing namespace space@;\n",
    "#include <cuda_fp16.h>\n",
};

/// A header with one of these needs more than NVRTC does for it.
const Pieces traps{
    "__device__ char base@[] = __BASE_FILE__;\n",
    "#define PASTE@(a, b) a##b\n__device__ int base@ = sizeof(PASTE@(__BASE_, FILE__));\n",
    "#define WIDE@(a) WIDER@(a)\n#define WIDER@(a) U##a\n"
    "__device__ int base@ = sizeof(WIDE@(__BASE_FILE__));\n",
    "__device__ int count@ = __COUNTER__;\n",
    "#warning number @\n",
    "__device__ void warns@() { int spare; }\n",
};

/// The end of a header, and what the source goes on with.
const std::vector<std::pair<std::string, std::string>> open_ends{
    {"extern \"C\"", "__global__ void joined() {}\n"},
    {"extern \"C\" {", "__global__ void joined() {} }\n"},
    {"namespace open {", "__global__ void joined() {} }\n"},
    {"__device__ int joined", "= 5;\n"},
    {"__device__ int joined()", "{ return 5; }\n"},
    {"struct Open { int i; }", "__device__ joined;\n"},
    {"__attribute__((aligned(64)))", "__device__ int joined;\n"},
    {"template <class T>", "__device__ T joined();\n"},
};

const Pieces probes{
    "struct Probe@ { char c; double d; };\n__device__ int size@ = sizeof(Probe@);\n",
    "#ifdef PACK_PUSHED\n#undef PACK_PUSHED\n#pragma pack(pop)\n#endif\n"
    "struct Popped@ { char c; double d; };\n"
    "__device__ int popped@ = sizeof(Popped@);\n",
    "#pragma pop_macro(\"VALUE\")\n",
    // NVRTC 12.8 never ends after a pop too many.
    "#ifdef DIAGNOSTIC_PUSHED\n#undef DIAGNOSTIC_PUSHED\n#pragma nv_diagnostic pop\n#endif\n",
    "#ifdef VALUE\n__device__ int value@ = VALUE;\n#endif\n",
    "#ifdef SIDE\n__device__ int side@ = SIDE;\n#endif\n",
    "#ifdef LATE\n__device__ int late@ = sizeof(LATE);\n#endif\n",
    "#ifdef CALL\n__device__ int calls@(int x) { return CALL(x); }\n#endif\n",
    "__device__ int here@[] = {__LINE__, __COUNTER__, __INCLUDE_LEVEL__};\n",
    "__device__ char file@[] = __FILE__ __BASE_FILE__;\n",
    "__device__ void unused@() { int spare; int set; set = 1; unsigned sign = -1; }\n",
    "__device__ float fused@(float a, float b) { return a * b + @; }\n",
    "__device__ int asserts@(int x) { assert(x); return x; }\n",
    "__global__ void tile@(int* p) { __shared__ int s[4]; static int n; s[*p] = ++n; *p = *s; }\n",
};

// NOLINTEND(bugprone-suspicious-missing-comma)

const Pieces mistakes{
    "#define VALUE again\n", "__device__ int broken@ = absent;\n",
    "#include <absent.h>\n", "#endif\n",
    "#pragma pack(pop)\n",
};

const Pieces extra_options{
    "-DVALUE=@",       "-DVALUE=sizeof(__BASE_FILE__)",
    "-std=c++03",      "-std=c++14",
    "-std=c++20",      "-rdc=true",
    "--use_fast_math", "--diag-suppress=177",
    "-default-device", "--brief-diagnostics=true",
};

}  // namespace

ProgramFamily::ProgramFamily(unsigned seed) : random_{seed} {
  options = {fmt::format("-DFAMILY={}", seed), pick(extra_options)};
  if (one_in(3)) options.emplace_back("-w");  // A prefix that warns is not precompiled.
  records_paths = one_in(5);
  if (records_paths) options.emplace_back(one_in(2) ? "-G" : "-lineinfo");
  if (one_in(4)) options.push_back("--pre-include=" + add_header());

  start_has_definition_ = one_in(4);
  if (start_has_definition_) {
    on_disk.push_back({"first.h", "__device__ int first = 1;\n"});
    start_ = "#include <first.h>\n";
  }
  for (auto includes = 1 + random_() % 2; includes > 0; --includes) {
    start_ += some(comments, 2) + some(macros, 2) + (one_in(3) ? pick(pragmas) : "");
    if (one_in(12)) start_ += pick(breaks);
    start_ += one_in(5)
                  ? fmt::format("#ifndef ABSENT\n{}{}#endif\n", include_line(), some(pragmas, 1))
                  : include_line();
  }
  if (one_in(8)) {
    const auto& [open, rest] = open_ends[random_() % open_ends.size()];
    on_disk.push_back({"open.h", open + '\n'});
    start_ += "#include <open.h>\n";
    ending_ = rest;
  }
}

ProgramFamily::Program ProgramFamily::next() {
  Program program{.name = fmt::format("{}.cu", std::string(1 + random_() % 3, 'k')),
                  .source = start_};
  std::string& source = program.source;
  if (one_in(3)) source += some(pragmas, 1) + some(macros, 1) + some(comments, 1) + some(breaks, 1);
  if (ending_.empty() && one_in(8)) source += "#include <cuda_fp16.h>\n";
  source += ending_;
  const std::string templates =
      "namespace { struct Own { char c; int i; }; }\n"
      "template <class T> __global__ void each(int* p) { *p = sizeof(T); }";
  // With no definition anywhere, bare NVRTC would put its process id in the symbols.
  if (start_has_definition_ && one_in(8)) {
    source += pick({"struct Declared@;\n"}) + templates;
    program.name_expressions = {"each<Own>"};
    return program;
  }
  source += pick({probes.front()}) + some(probes, 6);
  if (one_in(6)) source += fmt::format("#include <{}>\n{}", pick(header_names_), pick(probes));
  if (one_in(12)) source += pick(mistakes);
  source +=
      pick({"extern \"C\" __device__ int twice(int x) { return 2 * x; }\n"
            "__global__ void k(int* p) { *p = twice(@); }\n"});
  if (one_in(3)) {
    source += templates;
    program.name_expressions = {pick({"each<Own>", "each<char[@]>", "&k"})};
  }
  return program;
}

std::string ProgramFamily::pick(const Pieces& pieces) {
  const std::string number = std::to_string(++serial_);
  std::string text;
  for (const char c : pieces[random_() % pieces.size()]) text += c == '@' ? number : std::string{c};
  return text;
}

std::string ProgramFamily::some(const Pieces& pieces, unsigned most) {
  std::string text;
  for (auto count = random_() % (most + 1); count > 0; --count) text += pick(pieces);
  return text;
}

std::string ProgramFamily::add_header() {
  std::string text = some(macros, 2) + some(pragmas, 1) + some(comments, 1);
  if (!header_names_.empty() && one_in(3))
    text += fmt::format("#include <{}>\n", pick(header_names_));
  text += some(declarations, 3) + '\n';
  if (one_in(6)) text += pick(breaks);
  if (one_in(12)) text += pick(traps);
  text += some(pragmas, 2);
  if (one_in(4)) text += pick({declarations[1]});

  const std::string name = pick({"h@.h"});
  const std::string guard = pick({"GUARD_@"});
  if (!one_in(6)) {
    text = one_in(2) ? "#pragma once\n" + text
                     : fmt::format("#ifndef {}\n#define {}\n{}#endif\n", guard, guard, text);
  }
  if (one_in(6)) text.pop_back();
  (one_in(3) ? in_memory : on_disk).push_back({name, std::move(text)});
  return header_names_.emplace_back(name);
}

std::string ProgramFamily::include_line() {
  const std::string name = add_header();
  // `kiln::Headers` also lie beside the source, and a log would name them by that.
  const bool is_on_disk = !on_disk.empty() && on_disk.back().name == name;
  if (is_on_disk && one_in(2)) return fmt::format("#include \"{}\" // Why.\n", name);
  return pick({fmt::format("#include <{}> // Why.\n", name),
               fmt::format("#define HEADER_@ <{}>\n#include HEADER_@\n", name)});
}

}  // namespace kiln::test
