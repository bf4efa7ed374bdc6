#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/compile_job.hpp"
#include "core/protocol/outcome.hpp"

namespace kiln {

/// Some of a source's leading directives, of which a precompiled header could be made.
struct Prefix {
  std::string text;  ///< Without comments, and with each directive on its own line number.
  PrefixKey key;     ///< Covers all that shapes the header, apart from what `sees_the_same` checks.
};

/// One for each leading `#include`, the longest first, and then the empty one, which has NVRTC's
/// built-in header and the pre-includes. Their keys also cover `scope`. `header_layers` are the
/// digests of the job's in-memory headers.
///
/// With a top layer, each text comes twice. The first key leaves that layer out, so that kernels
/// which each bring their own can share a header. The second is for a top layer that the prefix
/// reads, and that several kernels have.
std::vector<Prefix> prefixes_of(const CompileJob& job, KeyBuilder scope,
                                std::span<const BlobDigest> header_layers = {});

/// Whether the job's file table and top layer match the lookups that made a precompiled header.
bool sees_the_same(const CompileJob& job, const Visits& header);

}  // namespace kiln
