#pragma once

// How NVRTC is made to write or read a precompiled header (PCH), and how to tell that it went well.

#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile_job.hpp"
#include "core/base/limits.hpp"
#include "core/base/version.hpp"

namespace kiln::pch {

constexpr Version first_nvrtc{12, 8};
/// CuTe outgrows the default of 256 MiB. Only what is used takes memory.
constexpr std::size_t heap_bytes = 1024 * limits::mib;
/// The name under which NVRTC asks for the file.
constexpr std::string_view path = "/kiln/precompiled/prefix.pch";

/// A header that holds one empty declaration. From 13.5 on, NVRTC leaves a `#pragma pack` out of a
/// precompiled header unless a token follows it there, so this is included after the prefix.
constexpr std::string_view closing_path = "/kiln/precompiled/closing.h";
constexpr std::string_view closing_text = ";\n";

/// The "making jobs" that precompile `prefix`, the leading directives of `job`. All must succeed,
/// and the last one writes the header.
std::vector<CompileJob> making_jobs(const CompileJob& job, std::string_view prefix, Version nvrtc);

/// Whether a text may have a `#pragma pack`, also by way of `_Pragma` and macros.
bool may_have_pack_pragma(std::string_view text);

/// Whether the header may be used with the source after the prefix. In a plain compile, 13.5 loses
/// a `#pragma pack` if an `#if` with two operators comes before the next token. A header that ends
/// with `closing_path` keeps it, so kernels of one program would disagree on their structs.
bool fits_rest(const PchPlan& plan, std::string_view source);

/// The source as NVRTC is to get it under this plan.
std::string source_for(const PchPlan& plan, std::string source);

/// What a step adds to NVRTC's options.
std::vector<std::string> options(PchPlan::Step step);

/// What a making job's log has about the prefix. Fails if that would differ between programs.
Result<std::string> messages_of_prefix(const CompileJob& job, std::string_view log);

/// How often a header's file holds the name that making jobs give their program, in any width of
/// character. If that is more often than for an empty prefix, the name has got into the code: by
/// `__BASE_FILE__` through whatever macros, or as part of a symbol with internal linkage.
std::size_t count_program_names(std::string_view file);

/// Turns the log of a job that was to use a header into that of a plain compile. Fails if NVRTC
/// declined the header, or if it shows in the log.
Result<std::string> as_plain_log(const PchPlan& plan, const std::string& log);

}  // namespace kiln::pch
