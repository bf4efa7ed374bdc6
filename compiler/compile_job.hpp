#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/compile_options.hpp"
#include "core/file_table.hpp"
#include "core/header_tree.hpp"
#include "core/protocol.hpp"

namespace kiln {

/// The caller's side of the tree that the compiler sees.
struct CallerFiles {
  std::string program;    ///< The source's path, absolute.
  std::string directory;  ///< The working directory.
  HeaderTree headers;
  std::vector<protocol::NamedHeader> named_headers;
  FileTable table;
  std::map<BlobDigest, std::string> contents;  ///< Of every file that the table has found.
};

/// All that a worker needs for one compile.
struct CompileJob {
  std::string source;
  CompileOptions options;  ///< With exactly one architecture, and whatever `emit` calls for.
  std::vector<std::string> names;
  Kind emit = Kind::cubin;
  bool keep_ptx = false;
  protocol::BuiltinHeaders builtin_headers = protocol::BuiltinHeaders::all;
  CallerFiles files;
};

}  // namespace kiln
