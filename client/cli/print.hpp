#pragma once

#include <string_view>

#include "client/cli/words.hpp"
#include "kiln/artifact.hpp"
#include "kiln/precompiled_header.hpp"

/// Results go to stdout, and all else to stderr.
namespace kiln::cli {

void print_bytes(std::string_view bytes);
void print_line(std::string_view text);
/// A label, with its values in a column beside it. Prints nothing if there are no values.
void print_field(std::string_view label, const Words& values);
/// Fails if anything that was printed to stdout could not be written.
Result<void> flush_output();

/// To stderr, as the compiler wrote it.
void print_log(std::string_view log);
/// To stderr, as "kiln: TEXT".
void print_note(std::string_view text);

/// Prints the log, and then the handle or the JSON object.
void print_artifact(const Artifact& artifact, const std::optional<PrecompiledHeaderUse>& use,
                    bool json);
/// Prints the log and the message, with `json` also the JSON object. Gives the exit status.
int print_error(const Error& error, bool json);

}  // namespace kiln::cli
