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
                                const std::optional<BlobDigest>& header_tree) {
  if (job.options.has("--time")) return {};  // The times are to be those of the whole source.
  std::vector<std::string> texts = prefix_texts(head_of(compilable_text(job.source)));
  texts.emplace(texts.begin());

  const CallerFiles& files = job.files;
  const auto setting =
      scope.add_each("option", to_words(job.options))
          .add("built-in headers", encode(job.builtin_headers))
          .add("program", job.options.records_paths() ? files.program : parent_of(files.program))
          .add("directory", files.directory)
          .add("in-memory headers", encode(header_tree))
          .add("named headers", encode(files.named_headers))
          .finish<PrefixKey>();

  std::vector<Prefix> prefixes;
  for (std::string& text : std::views::reverse(texts)) {
    const auto key = KeyBuilder{}.add("setting", setting).add("text", text).finish<PrefixKey>();
    prefixes.push_back({std::move(text), key});
  }
  return prefixes;
}

bool sees_the_same(const CompileJob& job, const ReadSet& header_reads) {
  // A header that includes the source by name would have got the text in memory instead.
  return !header_reads.files.contains(job.files.program) &&
         is_what_a_job_would_read(header_reads, &job.files.table);
}

}  // namespace kiln
