#pragma once

#include <string>
#include <vector>

#include "compiler/compile_job.hpp"
#include "core/protocol/outcome.hpp"

namespace kiln {

/// Some of a source's leading directives, of which a precompiled header could be made.
struct Prefix {
  std::string text;  ///< Without comments, and with each directive on its own line number.
  PrefixKey key;     ///< Covers all that shapes the header, apart from the caller's files.
};

/// One for each leading `#include`, the longest first, and then the empty one, which has NVRTC's
/// built-in header and the pre-includes. Their keys also cover `scope`. `header_tree` is the digest
/// of the in-memory headers, which the job need not have.
std::vector<Prefix> prefixes_of(const CompileJob& job, KeyBuilder scope,
                                const std::optional<BlobDigest>& header_tree = {});

/// Whether the job's file table matches the read set of a precompiled header.
bool sees_the_same(const CompileJob& job, const ReadSet& header_reads);

}  // namespace kiln
