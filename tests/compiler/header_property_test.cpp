// Random header trees under random edits: after each one, Kiln must say what NVRTC says of the
// disk. KILN_PROPERTY_STEPS makes the run longer, and KILN_PROPERTY_SEED makes it another.

#include <random>

#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"
#include "tests/support/property.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

class RandomProject {
 public:
  explicit RandomProject(unsigned seed) : random_{seed} {
    for (const char* directory : directories) fs::create_directories(disk_ / directory);
    for (unsigned level = 0; level < levels; ++level) {
      disk_.write(fmt::format("last/{}", name(level)), text(level));
    }
    relink_directory();
    for (int edits = 0; edits < 12; ++edits) edit();
    // The includes after the first line of code meet what a precompiled header has seen.
    lines_ = fmt::format("#define LAST 0\n#include <h0.h>\n{}struct Code;\n{}{}{}", include(1),
                         include(1), include(2), include(3));
  }

  CompileRequest request() {
    const auto searched = [&](const char* name) { return "-I" + (disk_ / name).string(); };
    return {.source = storing(fmt::format("LAST + {}", below(3)), lines_),
            .path = disk_ / "src/k.cu",
            .options = {searched("first"), searched("link"), searched("last")},
            .emit = Kind::ptx};
  }

  std::string edit() {
    const unsigned level = below(levels);
    const std::string path = place(level);
    const fs::path file = disk_ / path;
    std::error_code ignored;
    switch (below(8)) {
      case 0:
        if (!path.starts_with("last/h")) fs::remove(file);
        return "delete " + path;
      case 1:
      case 2:
        return link(level, path);
      case 3:
        return change_quietly(path);
      case 4:
        return relink_directory();
      case 5:
        if (fs::is_regular_file(file)) {  // The same bytes, but no longer the same file.
          const std::string bytes = read(file);
          fs::remove(file);
          disk_.write(path, bytes);
        }
        return "copy " + path;
      default:
        disk_.write(path, text(level));
        return "write " + path;
    }
  }

 private:
  /// A header includes only those of higher levels, so that there is no cycle.
  static constexpr unsigned levels = 5;
  static constexpr std::array directories{"src",  "src/sub",  "first", "first/sub",
                                          "last", "last/sub", "spare", "spare/sub"};

  unsigned below(std::size_t count) { return static_cast<unsigned>(random_() % count); }
  static std::string name(unsigned level) { return fmt::format("h{}.h", level); }
  std::string place(unsigned level) {
    return fmt::format("{}/{}", directories.at(below(directories.size())), name(level));
  }

  std::string include(unsigned lowest) {
    if (lowest >= levels) return "";
    const std::string header = name(lowest + below(levels - lowest));
    constexpr std::array routes{"./", "sub/", "../", "sub/../", "../link/", "../last/"};
    const std::string routed = fmt::format(R"("{}{}")", routes.at(below(routes.size())), header);
    switch (below(5)) {
      case 0:
        return fmt::format("#include <{}>\n", header);
      case 1:
        return fmt::format("#include \"{}\"\n", header);
      case 2:
        return fmt::format("#undef PICK\n#define PICK \"{}\"\n#include PICK\n", header);
      default:
        return fmt::format("#if __has_include({})\n#include {}\n#endif\n", routed, routed);
    }
  }

  /// The PTX shows whether it was read, whether twice, and whether last.
  std::string text(unsigned level) {
    const unsigned id = 1000 + below(9000);
    const std::string next = fmt::format("<{}>", name(level));
    return fmt::format(
        "{}{}{}{}#ifndef READ_{}\n"
        "#define READ_{}\n"
        "__device__ int read_{};\n"
        "#elif !defined(AGAIN_{})\n"
        "#define AGAIN_{}\n"
        "__device__ int again_{};\n"
        "#endif\n"
        "{}#undef LAST\n"
        "#define LAST {}\n",
        below(3) ? "#pragma once\n" : "", include(level + 1), below(2) ? include(level + 1) : "",
        below(4) ? ""
                 : fmt::format("#if !defined(NEXT_{}) && __has_include_next({})\n"
                               "#define NEXT_{}\n"
                               "#include_next {}\n"
                               "#endif\n",
                               id, next, id, next),
        id, id, id, id, id, id, below(40) ? "" : "#warning\n", id);
  }

  std::string link(unsigned level, const std::string& path) {
    const fs::path target = disk_ / place(level);
    if (fs::is_regular_file(fs::symlink_status(target)) && !path.starts_with("last/h") &&
        target != disk_ / path) {
      fs::remove(disk_ / path);
      below(2) ? fs::create_symlink(target, disk_ / path)
               : fs::create_hard_link(target, disk_ / path);
    }
    return fmt::format("link {} to {}", path, target.string());
  }

  std::string relink_directory() {
    const char* target = directories.at(below(directories.size()));
    fs::remove(disk_ / "link");
    fs::create_directory_symlink(target, disk_ / "link");
    return fmt::format("point link at {}", target);
  }

  std::string change_quietly(const std::string& path) {
    const fs::path file = disk_ / path;
    if (fs::is_regular_file(file)) {
      const auto time = fs::last_write_time(file);
      std::string bytes = read(file);
      bytes[bytes.size() - 2] = static_cast<char>('0' + below(10));
      disk_.write(path, bytes);
      fs::last_write_time(file, time);
    }
    return "change, keeping size and time, " + path;
  }

  std::mt19937 random_;
  TempDir disk_;
  std::string lines_;
};

TEST_CASE("After any edit to a header tree, Kiln agrees with NVRTC on the disk", "[headers]") {
  constexpr unsigned steps_per_tree = 40;
  const unsigned steps = from_environment("KILN_PROPERTY_STEPS", 200);
  const unsigned first_seed = from_environment("KILN_PROPERTY_SEED", 1);
  const Kiln kiln;
  const Client client = kiln.newcomer();

  unsigned compiled = 0;
  for (unsigned seed = first_seed; seed < first_seed + steps / steps_per_tree; ++seed) {
    RandomProject project{seed};
    for (unsigned step = 0; step < steps_per_tree; ++step) {
      const std::string edit = project.edit();
      const CompileRequest request = project.request();
      CAPTURE(seed, step, edit, request.source);
      const BareResult bare = compile_bare(request);
      const auto artifact = client.compile(request);

      INFO((artifact ? "" : to_string(artifact.error())));
      REQUIRE(artifact.has_value() == bare.succeeded);
      REQUIRE((artifact ? artifact->log : artifact.error().log) == bare.log);
      if (artifact) REQUIRE(client.bytes(artifact->handle).value() == bare.bytes);
      compiled += bare.succeeded;
    }
  }

  // The run has to have tried what it is meant to.
  CHECK(compiled > steps * 3 / 4);
  CHECK(kiln.service.stat("hits") > steps / 10);
  CHECK(kiln.service.stat("compiles") > steps / 10);
  CHECK(kiln.service.stat("pch_used") > 0);
}

}  // namespace
}  // namespace kiln::test
