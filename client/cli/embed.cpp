#include "client/cli/embed.hpp"

#include <cctype>

#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

/// A compiler reads a string literal many times as fast as a list of numbers. The octal escapes are
/// made by hand because this runs for each byte of a binary.
std::string literal(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {
      text += static_cast<char>(byte);
      continue;
    }
    text += '\\';
    for (const unsigned shift : {6U, 3U, 0U}) text += static_cast<char>('0' + (byte >> shift & 7U));
  }
  return text + '"';
}

}  // namespace

bool is_qualified_name(std::string_view name) {
  const auto is_identifier = [](std::string_view word) {
    return !std::isdigit(static_cast<unsigned char>(word.front())) &&
           std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
  };
  const auto parts = split(name, ':');
  return !name.empty() && join(parts, "::") == name && std::ranges::all_of(parts, is_identifier);
}

std::string embedding_source(std::string_view variable, std::string_view bytes,
                             const LoweredNames& names) {
  const std::size_t colons = variable.rfind("::");
  const bool in_namespace = colons != std::string_view::npos;
  const std::string_view name = variable.substr(in_namespace ? colons + 2 : 0);

  // Every name holds the variable's, so that several of these texts can make one file.
  std::string text = "// Written by kiln. Edits will be lost.\n#include <kiln/embedded.hpp>\n\n";
  if (in_namespace) text += fmt::format("namespace {} {{\n", variable.substr(0, colons));
  text += fmt::format("static const ::kiln::Embedded::Name kiln_names_of_{}[] = {{\n", name);
  for (const auto& [expression, symbol] : names) {
    text += fmt::format("    {{{}, {}}},\n", literal(expression), literal(symbol));
  }
  text += fmt::format("    {{nullptr, nullptr}}}};\n\nstatic const char kiln_bytes_of_{}[] = \"\"",
                      name);
  constexpr std::size_t bytes_a_line = 64;
  for (std::size_t at = 0; at < bytes.size(); at += bytes_a_line) {
    text.append("\n    ").append(literal(bytes.substr(at, bytes_a_line)));
  }
  text += fmt::format(
      ";\n\nextern const ::kiln::Embedded {0}{{kiln_bytes_of_{0}, {1}, kiln_names_of_{0}, {2}}};\n",
      name, bytes.size(), names.size());
  if (in_namespace) text += "}\n";
  return text;
}

}  // namespace kiln::cli
