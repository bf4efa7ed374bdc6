#include <catch2/generators/catch_generators.hpp>
#include <set>

#include "core/base/text.hpp"
#include "kiln/client.hpp"
#include "spellings.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

LoweredNames lower(const std::string& source, std::vector<std::string> names) {
  const Service service;
  return Client{service.settings()}
      .compile(
          {.source = source, .names = std::move(names), .options = {"-arch=sm_90", "-std=c++17"}})
      .value()
      .names;
}

/// Runs a host compiler on `source`, with Kiln's public headers and this folder's.
Finished compile_on_host(std::vector<std::string> words, const TempDir& directory,
                         const std::string& source) {
  directory.write("main.cpp", source);
  for (const char* folder : {"core/include", "client/include", "tests/client/gpu"}) {
    words.push_back("-I" + (source_directory() / folder).string());
  }
  words.insert(words.end(), {"-std=c++17", "main.cpp"});
  return run({std::move(words), {}, directory.path()});
}

TEST_CASE("Each type and value picks the specialisation that its own source text picks",
          "[instantiate][toolkits]") {
  std::vector<std::string> names;
  for (const Spelled& each : spellings()) {
    CHECK(each.given == each.expected);
    names.push_back(instantiate(each.kernel, each.given));
    names.push_back(fmt::format("{}< {} >", each.kernel, each.written));
  }
  const LoweredNames lowered = lower(fmt::format(R"(#include <array>
    #include <cstddef>
    #include <cstdint>
    #include <type_traits>
    {}{}
    template <class T> __global__ void of_type() {{}}
    template <auto V> __global__ void of_value() {{}})",
                                                 shared_types, kernel_only_types),
                                     names);

  std::set<std::string> symbols;
  for (std::size_t i = 0; i < names.size(); i += 2) {
    INFO(names[i]);
    CHECK(lowered.at(names[i]) == lowered.at(names[i + 1]));
    symbols.insert(lowered.at(names[i]));
  }
  CHECK(symbols.size() == names.size() / 2);
}

TEST_CASE("Strings are source text, and a vector stands for its elements", "[instantiate]") {
  const std::vector<std::string> at_run_time{template_argument(type<long>), "Secret"};
  const std::vector<std::string> names{
      instantiate("scale", type<float>, 256),
      instantiate("scale", std::string_view{"Secret"}, "2 * 8"),
      instantiate("types", instantiate("Box", type<short>), at_run_time, type<int>),
      instantiate("values", std::vector{1, -2}, std::vector{true}),
      instantiate("types", std::vector<std::string>{}),
      instantiate("values")};
  CHECK(names == std::vector<std::string>{"scale<float, 256>", "scale<Secret, 2 * 8>",
                                          "types<Box<short>, long, Secret, int>",
                                          "values<1, -2, true>", "types<>", "values<>"});

  const LoweredNames lowered = lower(R"(
    struct Secret {};
    template <class T> struct Box {};
    template <class T, unsigned N> __global__ void scale() {}
    template <class... Ts> __global__ void types() {}
    template <auto... Vs> __global__ void values() {})",
                                     names);
  CHECK(lowered.at(names[0]) == "_Z5scaleIfLj256EEvv");
  CHECK(lowered.at(names[1]) == "_Z5scaleI6SecretLj16EEvv");
  CHECK(lowered.at(names[2]) == "_Z5typesIJ3BoxIsEl6SecretiEEvv");
  CHECK_THAT(lowered.at(names[3]),
             ContainsSubstring("Li1E") && ContainsSubstring("Lin2E") && ContainsSubstring("Lb1E"));
  CHECK(lowered.at(names[4]) == "_Z5typesIJEEvv");
  CHECK(lowered.at(names[5]) == "_Z6valuesIJEEvv");
}

TEST_CASE("The host's int64_t is long, unless a program renames it to the kernel's",
          "[instantiate]") {
  const TempDir directory;
  REQUIRE(compile_on_host({KILN_CXX}, directory, R"(#include <cstdint>
    #include <cstdio>
    #include <kiln/instantiate.hpp>
    template <> struct kiln::TypeName<std::int64_t> {
      static std::string get() { return "std::int64_t"; }
    };
    int main() {
      std::fputs(kiln::instantiate("k", kiln::type<std::int64_t>, std::int64_t{7}).c_str(), stdout);
    })")
              .status == 0);
  const std::string renamed = run({{directory / "a.out"}}).out;
  const std::string plain = instantiate("k", type<std::int64_t>, std::int64_t{7});
  const std::string own = "k<std::int64_t, std::int64_t{7}>";

  const LoweredNames lowered =
      lower("#include <cstdint>\ntemplate <class T, auto V> __global__ void k() {}",
            {renamed, plain, own});

  CHECK(lowered.at(renamed) == lowered.at(own));
  CHECK(lowered.at(plain) == "_Z1kIlLl7EEvv");
}

TEST_CASE("Clang and nvcc spell arguments as GCC does, with no RTTI or exceptions",
          "[instantiate][nvcc]") {
  using Words = std::vector<std::string>;
  const Words compiler =
      GENERATE(Words{"clang++", "-fno-rtti", "-fno-exceptions"},
               Words{source_directory() / ".env/nvcc-13.2/bin/nvcc", "-x", "cu", "-ccbin", KILN_CXX,
                     "-Xcompiler=-fno-rtti,-fno-exceptions"});
  if (run({{"sh", "-c", "command -v \"$0\"", compiler[0]}}).status != 0)
    SKIP("there is no " << compiler[0]);
  const TempDir directory;
  const Finished built = compile_on_host(compiler, directory, R"(#include <cstdio>
    #include "spellings.hpp"
    int main() { for (const Spelled& each : spellings()) std::puts(each.given.c_str()); })");
  INFO(built.err);
  REQUIRE(built.status == 0);

  std::string expected;
  for (const Spelled& each : spellings()) expected += each.expected + '\n';
  CHECK(run({{directory / "a.out"}}).out == expected);
}

TEST_CASE("What device code cannot name does not compile, and the error says what to do",
          "[instantiate]") {
  const std::string errors = compile_on_host({KILN_CXX, "-fsyntax-only"}, TempDir{}, R"(
    #include <kiln/instantiate.hpp>
    namespace { struct Hidden {}; template <class> struct HiddenBox {}; }
    template <class> struct Box {};
    auto lambda = [] {};
    struct {} unnamed;
    struct Owner { void f() const { enum Local { a }; kiln::instantiate("k", a); } };
    int main() {
      struct Local {};
      using kiln::type;
      kiln::instantiate("k", type<Box<Hidden*>>, type<HiddenBox<int>>, type<decltype(lambda)>,
                        type<decltype(unnamed)>, type<Local>, 0.1F, 0.1, &unnamed);
    })")
                                 .err;

  const auto errors_with = [&](std::string_view text) {
    return std::ranges::count_if(split(errors, '\n'), [&](std::string_view line) {
      return line.find("error: ") != std::string_view::npos &&
             line.find(text) != std::string_view::npos;
    });
  };
  INFO(errors);
  CHECK(errors_with("specialise kiln::TypeName") == 6);
  CHECK(errors_with("as an argument of the launch") == 3);
  CHECK(errors_with("") == 9);
}

}  // namespace
}  // namespace kiln::test
