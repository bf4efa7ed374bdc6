#pragma once

#include <random>
#include <string>
#include <vector>

#include "core/protocol/protocol.hpp"

namespace kiln::test {

/// Programs that start alike, from pieces that carry state over the end of that start: pragmas,
/// macros, conditions, `#line`, comments, continuations and declarations that are not finished.
/// Each program's own part then shows that state in its code or its log.
class ProgramFamily {
 public:
  struct Program {
    std::string name;
    std::string source;
    std::vector<std::string> name_expressions;
  };

  explicit ProgramFamily(unsigned seed);
  Program next();

  std::vector<protocol::NamedHeader> on_disk;  ///< For a directory on the search path.
  std::vector<protocol::NamedHeader> in_memory;
  std::vector<std::string> options;
  bool records_paths = false;

 private:
  using Pieces = std::vector<std::string>;

  bool one_in(unsigned count) { return random_() % count == 0; }
  /// With a number that is new in this family for each `@`.
  std::string pick(const Pieces& pieces);
  std::string some(const Pieces& pieces, unsigned most);
  std::string add_header();
  std::string include_line();

  std::mt19937 random_;
  unsigned serial_ = 0;
  std::vector<std::string> header_names_;
  std::string start_;
  bool start_has_definition_ = false;
  std::string ending_;  // Of a declaration that the last header leaves open.
};

}  // namespace kiln::test
