#include "compiler/prefixes.hpp"

#include <ranges>

#include "compiler/virtual_tree.hpp"
#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/source/directive_reader.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

constexpr std::size_t longest_prefix = 64 << 10;
constexpr std::size_t most_prefixes = 32;

/// Whole lines, up to the first that is continued: splicing would renumber those after it.
std::string_view head_of(std::string_view text) {
  text = text.substr(0, longest_prefix);
  text = text.substr(0, text.find("\\\n"));
  return text.substr(0, text.rfind('\n') + 1);
}

std::vector<std::string> prefix_texts(std::string_view source) {
  std::vector<std::string> texts;
  std::string text;
  int open_conditions = 0;
  bool has_new_include = false;

  DirectiveReader reader{source};
  for (std::size_t start = 0; texts.size() < most_prefixes; start = reader.position()) {
    const auto directive = reader.next_before_code();
    if (!directive) break;
    const auto lines_from = [&](std::size_t from) {
      return std::ranges::count(source.substr(from, reader.position() - from), '\n');
    };
    // Removing a comment of several lines from a directive would change its line number.
    if (lines_from(reader.directive_start()) != 1) break;
    const std::string_view keyword = leading_word(trim(*directive));
    // NVRTC's search for the end of a prefix joins a lone `#` with the next line.
    if (keyword.empty() || keyword == "line" || parse_number<unsigned>(keyword)) break;
    if (keyword.starts_with("if")) ++open_conditions;
    if (keyword == "endif") --open_conditions;
    has_new_include |= keyword == "include";

    text += fmt::format("{}#{}\n", std::string(lines_from(start) - 1, '\n'), *directive);
    if (open_conditions == 0 && std::exchange(has_new_include, false)) texts.push_back(text);
  }
  return texts;
}

}  // namespace

std::vector<Prefix> prefixes_of(const CompileJob& job, KeyBuilder scope,
                                std::span<const BlobDigest> header_layers) {
  if (job.options.has("--time")) return {};  // The times are to be those of the whole source.
  std::vector<std::string> texts = prefix_texts(head_of(compilable_text(job.source)));
  texts.emplace(texts.begin());

  const CallerFiles& files = job.files;
  const auto lowest = header_layers.empty() ? std::nullopt : std::optional{header_layers.front()};
  scope.add_each("option", to_words(job.options))
      .add("built-in headers", encode(job.builtin_headers))
      .add("program", job.options.records_paths() ? files.program : parent_of(files.program))
      .add("directory", files.directory)
      .add("in-memory headers", encode(lowest))
      .add("named headers", encode(files.named_headers));

  std::vector<PrefixKey> settings;
  if (header_layers.size() > 1) {
    scope.add_each("beneath the top", header_layers.first(header_layers.size() - 1));
    if (!files.top_layer.empty()) settings.push_back(scope.finish<PrefixKey>());
    scope.add("top layer", header_layers.back());
  }
  settings.push_back(scope.finish<PrefixKey>());

  std::vector<Prefix> prefixes;
  for (const std::string& text : std::views::reverse(texts)) {
    for (const PrefixKey& setting : settings) {
      const auto key = KeyBuilder{}.add("setting", setting).add("text", text).finish<PrefixKey>();
      prefixes.push_back({text, key});
    }
  }
  return prefixes;
}

bool sees_the_same(const CompileJob& job, const Visits& header) {
  const auto is_unchanged = [&](const auto& visit) {
    return find_layered(job.files, visit.first) == visit.second;
  };
  // A header that includes the source by name would have got the text in memory instead.
  return !header.reads.files.contains(job.files.program) &&
         is_what_a_job_would_read(header.reads, &job.files.table) &&
         std::ranges::all_of(header.layered, is_unchanged);
}

}  // namespace kiln
