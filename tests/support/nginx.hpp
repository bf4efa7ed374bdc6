#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {

/// The real nginx on a free loopback port.
class Nginx {
 public:
  /// `servers` gives the inside of the `http` block, for the address to listen on.
  explicit Nginx(const std::function<std::string(const std::string& address)>& servers);

  std::string url() const { return "http://" + address_; }

 private:
  TempDir directory_;
  std::string address_;
  std::optional<Process> process_;
};

}  // namespace kiln::test
