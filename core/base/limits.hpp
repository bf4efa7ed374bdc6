#pragma once

#include <cstddef>

/// Limits on Kiln's inputs and outputs. Exceeding one gives the error `too-large`.
namespace kiln::limits {

constexpr std::size_t mib = std::size_t{1} << 20U;

constexpr std::size_t blob_bytes = 256 * mib;     ///< An artifact or a link input, uncompressed.
constexpr std::size_t request_bytes = 320 * mib;  ///< An HTTP body.
constexpr std::size_t job_bytes = 1024 * mib;     ///< All inputs of one job, or all its outputs.
constexpr std::size_t source_bytes = 64 * mib;    ///< A source or a header.
constexpr std::size_t log_bytes = 4 * mib;        ///< A longer log is cut, not refused.
constexpr std::size_t path_bytes = 4096;
constexpr std::size_t table_entries = 200'000;  ///< Paths, found or absent, of one compile.
constexpr std::size_t options = 10'000;
constexpr std::size_t name_expressions = 10'000;
constexpr std::size_t link_inputs = 10'000;
constexpr std::size_t message_elements = 1'000'000;  ///< Of all lists in one binary message.

constexpr std::size_t json_depth = 16;
constexpr std::size_t http_head_bytes = 32 << 10;
constexpr std::size_t http_fields = 100;
/// This much of a body must be transferred within `--client-timeout`. A body up to this size does
/// not count against `--body-memory`.
constexpr std::size_t progress_bytes = 64 << 10;

}  // namespace kiln::limits
