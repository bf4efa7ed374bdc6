#pragma once

#include <filesystem>
#include <stdexcept>

#include "linker/nvjitlink.hpp"
#include "tests/support/files.hpp"

namespace kiln::test {

/// The nvJitLink of the toolkit under test, in this process.
inline NvJitLinkApi bare_nvjitlink() {
  for (const auto& entry : std::filesystem::recursive_directory_iterator{toolkit_directory()}) {
    if (entry.path().filename().native().starts_with("libnvJitLink.so.")) {
      return NvJitLinkApi::open(entry.path()).value();
    }
  }
  throw std::runtime_error{"the toolkit has no nvJitLink"};
}

}  // namespace kiln::test
