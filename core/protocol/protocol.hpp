#pragma once

// The messages between libkiln and kilnd, in the encoding of codec.hpp. They use the same routes
// as JSON does; the media type of a request, or its Accept header, chooses. A failure is a status
// of 400 or more with an `Error` as its body.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/version.hpp"
#include "core/protocol/record.hpp"
#include "core/source/file_table.hpp"
#include "kiln/explanation.hpp"
#include "kiln/precompiled_header.hpp"

namespace kiln::protocol {

constexpr std::string_view media_type = "application/vnd.kiln.v1";
/// The same encoding, for a request with a field that 0.1.0 lacks. kilnd 0.1.0 would silently skip
/// the field, but refuses this media type. Later releases refuse any field that they do not know.
constexpr std::string_view strict_media_type = "application/vnd.kiln.v2";
/// The HTTP header in which a service names its release. 0.1.0 sends none.
constexpr std::string_view version_header = "Kiln-Version";

struct ToolkitChoice {
  /// "13", "13.2", a fingerprint, or "build:" and a library's build id. Empty for the best fit.
  std::string name;
  Version driver;  ///< The caller's driver, if it is known.
};

/// The headers that are found without `-I`.
enum class BuiltinHeaders : std::uint8_t { all, without_stand_ins, none };

/// Empty for a value that is not one of the above.
constexpr std::string_view name_of(BuiltinHeaders headers) {
  switch (headers) {
    case BuiltinHeaders::all:
      return "toolkit and stand-ins";
    case BuiltinHeaders::without_stand_ins:
      return "toolkit";
    case BuiltinHeaders::none:
      return "none";
  }
  return {};
}

/// A header as `nvrtcCreateProgram` takes it: matched by its exact name, ahead of any directory.
struct NamedHeader {
  std::string name;
  std::string text;
};

/// All that decides a compile, apart from the toolkit's build and the caller's files.
struct CompileInputs {
  std::string source;
  /// The source's path and the working directory as the compiler is to see them. A bare name and
  /// an empty directory are placed under the neutral names of core/source/paths.hpp.
  std::string program;
  std::string directory;
  std::vector<std::string> options;
  std::vector<std::string> names;
  std::optional<Kind> emit;  ///< Unset: what the options imply, or a cubin.
  ToolkitChoice toolkit;
  std::optional<BlobDigest> header_tree;  ///< An encoded `HeaderTree`.
  std::vector<NamedHeader> named_headers;
  BuiltinHeaders builtin_headers = BuiltinHeaders::all;
  bool keep_ptx = false;  ///< Adds the PTX of a cubin as a second product.
  /// More `HeaderTree`s, each over those before it. The job gets them merged with `header_tree`.
  std::vector<BlobDigest> header_overlays;
};

constexpr std::size_t most_header_layers = 16;

/// The trees of in-memory headers, the lowest first.
inline std::vector<BlobDigest> header_layers(const CompileInputs& inputs) {
  std::vector<BlobDigest> layers = inputs.header_overlays;
  if (inputs.header_tree) layers.insert(layers.begin(), *inputs.header_tree);
  return layers;
}

/// The part of a compile or link request that is not in its key and cannot change the result: the
/// request's uploads, and what to do with the result.
struct Envelope {
  std::vector<std::string> blobs;  ///< Bytes that the request names by digest.
  bool wants_bytes = false;
  bool wants_dependencies = false;
  bool after_job = false;  ///< An earlier round of this request ran the job, so this is no hit.
  std::string set;         ///< The working set that the result joins, if any.
  /// A link's inputs, sent again after the service reported their handles gone.
  std::vector<Product> products;
  bool recache = false;  ///< Run the job whatever is stored, and store its result instead.
};

/// POST /v1/compile gives a `Reply`; POST /v1/explain gives an `ExplainReply`.
struct CompileRequest {
  CompileInputs inputs;
  std::optional<BlobDigest> file_table;  ///< An encoded `FileTable`. Unset: no files.
  Envelope envelope;
};

struct LinkInput {
  std::variant<Handle, BlobDigest> content;
  std::string label;  ///< How messages name it. Not part of the key.
};

/// What a link keeps when it prunes, as symbols or as name expressions of its inputs.
struct Keep {
  std::optional<std::vector<std::string>> kernels;  ///< Unset: all of them.
  std::optional<std::vector<std::string>> globals;  ///< Unset: all of them.
};

/// POST /v1/link gives a `Reply`.
struct LinkRequest {
  std::vector<LinkInput> inputs;
  std::vector<std::string> options;
  std::optional<Kind> emit;
  ToolkitChoice toolkit;
  Keep keep;
  Envelope envelope;
  std::string gpu;  ///< The caller's architecture, if it is known. For a link without `-arch`.
};

/// The reply that has the result.
struct Answer {
  std::vector<Product> products;  ///< Never empty. With bytes only if they were wanted.
  bool cached = false;
  std::string log;
  std::vector<std::string> options;
  std::vector<std::string> dependencies;  ///< As the compiler saw them, if they were wanted.
  std::uint32_t job_milliseconds = 0;
  /// With `dependencies`: the paths at which the compiler found nothing.
  std::optional<std::vector<std::string>> absences;
  std::optional<PrecompiledHeaderUse> precompiled_header;
};

inline void set_dependencies(Answer& answer, const ReadSet& reads) {
  answer.dependencies = reads.found_paths();
  answer.absences = reads.absent_paths();
}

/// Asks the client for another round: the same request, with these paths and blobs added.
struct Need {
  std::vector<std::string> paths;  ///< To be answered in the file table.
  std::vector<BlobDigest> blobs;
  bool ran_job = false;
  bool wants_result = false;  ///< A command has missed, and this caller may publish its result.
};

using Reply = std::variant<Answer, Need>;

/// An `Explanation`, whose layout is fixed, and what later releases add. It can be read as one.
struct Explained {
  bool would_hit = false;
  std::vector<Difference> differences;
  /// Of the stored result if it would hit, and else of a compile that started now.
  std::optional<PrecompiledHeaderUse> precompiled_header;
};

using ExplainReply = std::variant<Explained, Need>;

// GET /v1/artifacts/HANDLE gives a `Product`, and GET /v1/records/HANDLE a `Record`.

struct LibraryInfo {
  Version version;  ///< 0.0 if the toolkit lacks the library.
  std::string build_id;
};

/// GET /v1/toolkits gives a list of these, newest first.
struct ToolkitInfo {
  Version version;
  Fingerprint fingerprint;
  std::string directory;
  LibraryInfo nvrtc;
  LibraryInfo nvjitlink;
  LibraryInfo nvfatbin;
  std::vector<std::uint32_t> architectures;
  std::vector<std::string> problems;      ///< What the self-test found missing.
  std::vector<std::string> sandbox_gaps;  ///< Empty if jobs run under both Landlock and seccomp.
};

}  // namespace kiln::protocol
