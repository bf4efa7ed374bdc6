// Precompiled headers of layered `Headers`, and random layers against the same files merged.
// KILN_PROPERTY_STEPS makes that run longer, and KILN_PROPERTY_SEED makes it another.

#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"
#include "tests/support/property.hpp"

namespace kiln::test {
namespace {

using Files = std::map<std::string, std::string>;

const Headers library{{"gain.h", "#define GAIN 10\n"}, {"lib.h", R"(
                        #include "gain.h"
                        #if __has_include("extra.h") || __has_include("new/../gain.h")
                        #define LIB (GAIN + 100)
                        #else
                        #define LIB GAIN
                        #endif
                      )"}};

CompileRequest with_top(int op, Files top = {}) {
  top["op.h"] = fmt::format("#define OP {}\n", op);
  return {.source = storing("LIB + OP", "#include <lib.h>\nstruct Code;\n#include <op.h>\n"),
          .headers = Headers{top}.over(library),
          .emit = Kind::ptx};
}

TEST_CASE("Kernels with different top layers share the header of the layers beneath",
          "[layers][pch]") {
  const Kiln kiln;
  kiln.precompile(with_top(0));

  CHECK(kiln.stored_number(with_top(1)) == 11);
  CHECK(kiln.starts_from_header(with_top(1)));
  CHECK(kiln.service.stat("pch_made") == 1);
}

TEST_CASE("A top layer that changes what a precompiled header saw is never missed",
          "[layers][pch]") {
  const auto [path, number] =
      GENERATE(std::pair{"gain.h", 20}, std::pair{"extra.h", 110}, std::pair{"new/unread.h", 110});
  const Kiln kiln;
  kiln.precompile(with_top(0));

  CHECK(kiln.stored_number(with_top(0, {{path, "#define GAIN 20\n"}})) == number);
}

TEST_CASE("Top layers that a prefix reads each get a header, when they take turns",
          "[layers][pch]") {
  const Kiln kiln;
  const auto with_gain = [](int gain) {
    return variant_of(with_top(1, {{"gain.h", fmt::format("#define GAIN {}\n", gain)}}));
  };
  const auto starts_from_header = [&](int gain) {
    const CompileRequest request = with_gain(gain);
    CHECK(kiln.stored_number(request) == gain + 1);
    return kiln.starts_from_header(request);
  };
  kiln.precompile(with_gain(20));

  // One header that is made anew could serve two turns in a row, but not three.
  CHECK(
      eventually([&] { return std::ranges::all_of(std::array{20, 30, 20}, starts_from_header); }));
}

TEST_CASE("A library's header is made although each kernel's prefix goes on to its own layer",
          "[layers][pch]") {
  const Kiln kiln;
  int op = 0;
  const auto starts_from_library = [&] {
    CompileRequest request = with_top(++op);
    request.source = storing("LIB + OP", "#include <lib.h>\n#include <op.h>\n");
    CHECK(kiln.stored_number(request) == 10 + op);
    return kiln.header_use(request).lines == 1;
  };

  CHECK(eventually(starts_from_library));
}

/// Headers that include only those of a higher level. The code shows which were read, and how
/// often.
class RandomLayers {
 public:
  explicit RandomLayers(unsigned seed) : random_{seed} {}

  unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }

  Files layer(unsigned files) {
    Files layer;
    while (files-- > 0) {
      const unsigned level = 1 + below(levels);
      const std::string path = pick({"", "", "a/", "b/"}) + name(level);
      layer[below(10) == 0 ? "a" : path] = text(level);
    }
    return layer;
  }

  std::string text(unsigned level) {
    std::string text = pick({"#pragma once\n", ""});
    for (unsigned above = level + 1; above <= levels; ++above) text += include(above);
    return text +
           fmt::format(
               "#ifndef READ{0}\n#define READ{0}\n__device__ int read{0};\n"
               "#elif !defined AGAIN{0}\n#define AGAIN{0}\n__device__ int again{0};\n#endif\n",
               ++texts_);
  }

  std::string include(unsigned level) {
    const std::string path = pick({"", "", "a/", "b/", "../", "b/../"}) + name(level);
    return fmt::format("#if __has_include({0})\n#include {0}\n#endif\n",
                       pick({'"' + path + '"', '<' + path + '>'}));
  }

 private:
  static constexpr unsigned levels = 4;

  static std::string name(unsigned level) { return fmt::format("h{}.h", level); }
  std::string pick(const Words& words) { return words[below(words.size())]; }

  std::mt19937 random_;
  unsigned texts_ = 0;
};

TEST_CASE("Random layers give what their files give as flat headers", "[layers][property]") {
  constexpr unsigned steps_per_library = 8;
  const unsigned steps = from_environment("KILN_PROPERTY_STEPS", 32);
  const Kiln kiln;
  const Kiln plain{{"--pch-memory", "0"}};
  const Client client = kiln.newcomer();

  for (unsigned done = 0; done < steps; done += steps_per_library) {
    const unsigned seed = from_environment("KILN_PROPERTY_SEED", 1) + done;
    RandomLayers random{seed};
    const TempDir disk;
    for (const auto& [path, text] : random.layer(3)) {
      if (path != "a") disk.write("include/" + path, text);
    }
    Files beneath = random.layer(5);
    beneath["h0.h"] = random.text(0);
    Headers base{beneath};
    for (unsigned more = random.below(3); more > 0; --more) {
      const Files layer = random.layer(2);
      base = Headers{layer}.over(base);
      for (const auto& [path, text] : layer) beneath[path] = text;
    }
    std::string lines = "#include <h0.h>\nstruct Code;\n";
    for (const unsigned level : {1, 2, 3}) lines += random.include(level);
    CompileRequest request{.source = storing("1", lines),
                           .path = disk / "src/k.cu",
                           .options = {"-I" + (disk / "include").string()},
                           .emit = Kind::ptx};

    for (unsigned step = 0; step < steps_per_library; ++step) {
      Files files = random.layer(1 + random.below(2));
      CAPTURE(seed, step);
      request.headers = Headers{files}.over(base);
      if (step == 0) kiln.offer_prefix(request);
      const Artifact layered = client.compile(request).value();
      files.insert(beneath.begin(), beneath.end());
      request.headers = Headers{files};
      const Artifact flat = plain.compile(request).value();

      REQUIRE(layered.handle == flat.handle);
      REQUIRE(layered.log == flat.log);
    }
  }
  CHECK(kiln.service.stat("pch_used") > steps / steps_per_library);
}

}  // namespace
}  // namespace kiln::test
