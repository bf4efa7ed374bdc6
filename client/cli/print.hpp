#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kiln/artifact.hpp"

/// Results go to stdout, and all else to stderr.
namespace kiln::cli {

void print_bytes(std::string_view bytes);
void print_line(std::string_view text);
/// A label with its values in a column beside it. They are made printable; none prints nothing.
void print_field(std::string_view label, const std::vector<std::string>& values);
/// Fails if any of the above could not be written.
Result<void> flush_output();

/// To stderr, as the compiler wrote it.
void print_log(std::string_view log);
/// To stderr, behind the program's name.
void print_note(std::string_view text);

/// Prints the log, and then the handle or the object.
void report(const Artifact& artifact, bool json);
/// Prints the log and the message, with `json` also the object. Gives the exit status.
int report(const Error& error, bool json);

}  // namespace kiln::cli
