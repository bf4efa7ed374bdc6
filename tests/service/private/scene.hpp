#pragma once

#include "tests/client/cli/shell.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {

namespace fs = std::filesystem;

/// A user's shell, whose `kiln` starts the private service.
struct Scene {
  Scene() {
    shell.environment.merge(home.environment());
    shell.directory.write("k.cu", fill_source);
  }

  /// Compiles k.cu with `wrapper`, such as `nice`, in front of the command.
  Finished compile(Words wrapper = {}) const {
    wrapper.insert(wrapper.end(), {kiln, "compile", "k.cu", "--json"});
    return shell.run(std::move(wrapper));
  }

  /// The report of a compile that must succeed.
  boost::json::object compiled(Words wrapper = {}) const {
    const Finished finished = compile(std::move(wrapper));
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return boost::json::parse(finished.out).as_object();
  }

  bool is_hit() const { return compiled().at("cached").as_bool(); }

  /// Uses a copy of the programs from now on, and gives its directory.
  fs::path install() {
    const fs::path bin = shell.directory / "prefix/bin";
    fs::create_directories(bin);
    for (const char* name : {"kiln", "kilnd", "kiln-worker"}) {
      fs::copy_file(bin_directory() / name, bin / name);
    }
    kiln = bin / "kiln";
    return bin;
  }

  Shell shell{""};
  PrivateHome home;
  std::string kiln = bin_directory() / "kiln";
};

}  // namespace kiln::test
