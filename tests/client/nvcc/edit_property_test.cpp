// Edits a project at random, and after each edit compares Kiln's outputs with plain nvcc's.
// KILN_PROPERTY_STEPS and KILN_PROPERTY_SEED choose the run.

#include <deque>
#include <random>
#include <set>

#include "core/source/paths.hpp"
#include "tests/client/nvcc/project.hpp"
#include "tests/support/property.hpp"

namespace kiln::test {
namespace {

/// In the order in which they are searched. The last has every header but the optional ones.
constexpr std::array directories{"first", "second", "from_variable"};
constexpr std::array headers{"both.h",
                             "host.h",
                             "sm80.h",
                             "sm90.h",
                             "deep/nested.h",
                             "host_optional.h",
                             "device_optional.h",
                             "unread.h"};

constexpr const char* source = R"(#include <both.h>
#include <deep/nested.h>
#ifndef __CUDA_ARCH__
#include <host.h>
#if __has_include(<host_optional.h>)
#include <host_optional.h>
int host_optional_value = HOST_OPTIONAL;
#endif
int host_values[] = {HOST, BOTH, FLAG, APPENDED, FROM_FILE, FROM_SPECS, SOURCE};
#else
#if __CUDA_ARCH__ == 800
#include <sm80.h>
#define OF_TARGET SM80
#else
#include <sm90.h>
#define OF_TARGET SM90
#endif
#if __has_include(<device_optional.h>)
#include <device_optional.h>
#else
#define DEVICE_OPTIONAL 0
#endif
#endif
__global__ void kernel(int* x) {
#ifdef __CUDA_ARCH__
  x[0] = BOTH, x[1] = NESTED, x[2] = OF_TARGET, x[3] = DEVICE_OPTIONAL, x[4] = SOURCE;
#endif
}
)";

/// The project, and a model of all that a compile of it depends on.
class EditedProject {
 public:
  explicit EditedProject(unsigned seed) : random_{seed} {
    for (const char* directory : directories) project.write(join_path(directory, "keep"), "");
    for (const std::string header : headers) {
      for (const char* copy : {"from_variable", "from_variable2"}) write_header(copy, header, 0);
    }
    for (const auto& name : settings) set(name, 0);
  }

  /// Makes one edit, and describes it.
  std::string edit() {
    const std::string header = pick(headers);
    const std::string directory = pick(directories);
    switch (below(8)) {
      case 0:
      case 1:
        write_header(directory, header, below(3));
        return fmt::format("write {}/{}", directory, header);
      case 2:
        if (directory == directories.back() && !header.ends_with("optional.h")) return "nothing";
        fs::remove(project.here / directory / header);
        files_.erase(join_path(directory, header));
        return fmt::format("remove {}/{}", directory, header);
      case 3:
      case 4: {
        const std::string name = pick(settings);
        set(name, below(2));
        return "set " + name;
      }
      default:
        return edit_what_is_not_read();
    }
  }

  /// Gives a compile that no earlier one can answer, and whose header changes under it.
  void race() {
    set("SOURCE", 100 + races_++);
    Process build{project.command(Words{kiln(), project.nvcc} + arguments("raced"))};
    const auto has_preprocessed = [&] {
      std::error_code gone;
      return std::ranges::any_of(
          fs::directory_iterator{project.directory / "tmp"}, [&](const auto& file) {
            return file.path().extension() == ".ii" && file.file_size(gone) > 0;
          });
    };
    eventually([&] { return !build.running() || has_preprocessed(); });
    write_header("first", "both.h", 100 + races_);
    REQUIRE(build.wait().status == 0);
    if (below(2) == 0) write_header("first", "both.h", below(3));
  }

  Words arguments(const std::string& name) const {
    return words_of(fmt::format(
        "-c k.cu -o {0}.o -MD -MF {0}.d -MT k.o -gencode=arch=compute_80,code=sm_80 "
        "-gencode=arch=compute_90,code=sm_90 -Ifirst -Isecond -DFLAG={1} -O{2} -optf flags.rsp "
        "-ccbin tools/g++ -Xcompiler=-specs=tools/more.specs",
        name, values_.at("FLAG"), values_.at("optimisation")));
  }

  /// Equal whenever nvcc would read the same.
  std::string state() const {
    std::string state;
    for (const auto& [name, value] : values_) state += fmt::format("{}={} ", name, value);
    for (const std::string header : headers) {
      const std::string last =
          values_.at("CPLUS_INCLUDE_PATH") ? "from_variable2" : "from_variable";
      for (const std::string directory : {"first", "second", last.c_str()}) {
        const auto file = files_.find(join_path(directory, header));
        if (file == files_.end() || header == "unread.h") continue;
        state += fmt::format("{}:{} ", file->first, file->second);
        break;
      }
    }
    return state;
  }

  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  Project project;

 private:
  static constexpr std::array settings{"SOURCE",    "FLAG",       "optimisation",       "APPENDED",
                                       "FROM_FILE", "FROM_SPECS", "CPLUS_INCLUDE_PATH", "compiler"};

  std::string pick(const auto& choices) {
    return choices.at(below(static_cast<unsigned>(choices.size())));
  }

  void write_header(const std::string& directory, const std::string& header, unsigned version) {
    const std::string path = join_path(directory, header);
    std::string macro = fs::path{header}.stem();
    std::ranges::transform(macro, macro.begin(), [](char c) { return std::toupper(c); });
    project.write(path, fmt::format("#define {} {}\n", macro, 1000 * directory.size() + version));
    files_[path] = version;
  }

  void set(const std::string& name, unsigned value) {
    values_[name] = value;
    if (name == "SOURCE") {
      project.write("k.cu", fmt::format("#define SOURCE {}\n{}", value, source));
    }
    if (name == "APPENDED") {
      project.environment["NVCC_APPEND_FLAGS"] = fmt::format("-DAPPENDED={}", value);
    }
    if (name == "FROM_FILE") project.write("flags.rsp", fmt::format("-DFROM_FILE={}\n", value));
    if (name == "FROM_SPECS") {
      project.write("tools/more.specs", fmt::format("*cpp:\n+ -DFROM_SPECS={}\n\n", value));
    }
    if (name == "CPLUS_INCLUDE_PATH") {
      project.environment[name] = value ? "from_variable2" : "from_variable";
    }
    if (name == "compiler") {
      fs::remove(project.here / "tools/g++");
      fs::create_symlink(value ? other_compiler() : KILN_CXX, project.here / "tools/g++");
    }
  }

  std::string edit_what_is_not_read() {
    const std::string name = fmt::format("new{}", random_());
    switch (below(4)) {
      case 0:
        project.write(fmt::format("first/{}/{}.h", pick(std::array{"deep", "bits", "crt"}), name),
                      "");
        return "add a header";
      case 1:
        for (const auto& [path, version] : files_) project.write(path, read(project.here / path));
        set("SOURCE", values_["SOURCE"]);
        return "save every file again";
      case 2:
        project.environment["PATH"] = fmt::format("/{}:/usr/bin:/bin", name);
        return "change PATH";
      default:
        project.environment["UNRELATED"] = name;
        return "set a variable";
    }
  }

  /// The system's, or where there is none, another driver of the same.
  static std::string other_compiler() {
    if (fs::exists("/usr/bin/g++") && !fs::equivalent("/usr/bin/g++", KILN_CXX)) {
      return "/usr/bin/g++";
    }
    const std::string own = KILN_CXX;
    return own.substr(0, own.size() - std::string_view{"g++"}.size()) + "gcc";
  }

  std::mt19937 random_;
  std::map<std::string, unsigned> files_;
  std::map<std::string, unsigned> values_;
  unsigned races_ = 0;
};

TEST_CASE("Under random edits an object is never stale, and hits whenever nothing it read changed",
          "[nvcc][differential]") {
  const unsigned steps = from_environment("KILN_PROPERTY_STEPS", 12);
  EditedProject edited{from_environment("KILN_PROPERTY_SEED", 1)};
  const Project& project = edited.project;
  std::set<std::string> built;
  std::deque<std::string> recent;  // A key keeps only so many results.
  unsigned hits = 0;

  for (unsigned step = 0; step < steps; ++step) {
    const bool has_race = step % 25 == 7;
    if (has_race) edited.race();
    const std::string edit = has_race ? "race" : edited.edit();
    const std::string state = edited.state();
    CAPTURE(step, edit, state);

    Process plain{project.command(Words{project.nvcc} + edited.arguments("plain"))};
    const bool is_hit = project.hits(edited.arguments("served"));
    REQUIRE(plain.wait().status == 0);
    REQUIRE((without_process_id(project.take("served.o")) ==
             without_process_id(project.take("plain.o"))));
    REQUIRE(project.take("served.d") == project.take("plain.d"));
    if (contains(recent, state)) REQUIRE(is_hit);
    // A race that came too early to disturb its compile has stored a result.
    if (built.insert(state).second && !has_race) REQUIRE_FALSE(is_hit);

    hits += is_hit;
    recent.push_back(state);
    if (recent.size() > 10) recent.pop_front();
  }
  CHECK(hits > 0);
  SUCCEED(fmt::format("{} of {} steps were hits", hits, steps));
}

}  // namespace
}  // namespace kiln::test
