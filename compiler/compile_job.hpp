#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/options/compile_options.hpp"
#include "core/protocol/protocol.hpp"
#include "core/source/file_table.hpp"
#include "core/source/header_tree.hpp"

namespace kiln {

/// The caller's side of the tree that the compiler sees.
struct CallerFiles {
  std::string program;    ///< The source's path, absolute.
  std::string directory;  ///< The working directory.
  HeaderTree headers;
  std::vector<protocol::NamedHeader> named_headers;
  FileTable table;
  /// If `headers` were merged from layers: the paths that the top one gave, sorted.
  std::vector<std::string> top_layer;
};

/// Gives the bytes of a file that the table has found. A job asks for them as it goes, since it
/// opens only some of them, and after a precompiled header hardly any.
using HeaderSource = std::function<std::optional<std::string>(const BlobDigest&)>;

/// What a path among layered headers leads to. The layers beneath the top one are in a precompiled
/// header's key, so their files need no digest.
struct LayeredFile {
  bool exists = false;
  std::optional<BlobDigest> in_top_layer;

  bool operator==(const LayeredFile&) const = default;
};

/// The paths that a compile has looked up and opened.
struct Visits {
  ReadSet reads;
  std::map<std::string, std::uint64_t> inodes;  ///< Of every path that was opened.
  std::map<std::string, LayeredFile> layered;   ///< By relative path, if there is a top layer.
};

/// What a job does with the precompiled header whose file comes with it.
struct PchPlan {
  enum class Step : std::uint8_t { none, make, use };

  Step step = Step::none;
  Visits visits;  ///< By the job that made the header. A job that uses it skips them.
  /// If the header ends with `pch::closing_path`: how many lines of the source come before that.
  std::optional<std::uint32_t> closed_after;
  /// The prefix has an external definition, which a plain compile names the unit after
  /// (unit_id.hpp). With the header, NVRTC does so only if the rest of the source has one too.
  bool names_unit = false;
  /// `pch::closing_path` may keep a `#pragma pack` that a plain compile loses (`pch::fits_rest`).
  bool may_settle_pack = false;
  std::string messages;          ///< The prefix's warnings, which NVRTC does not repeat.
  std::uint64_t heap_bytes = 0;  ///< The end of the file, which NVRTC maps into its heap.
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
  PchPlan pch;
};

}  // namespace kiln
