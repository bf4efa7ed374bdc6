#include "service/kinds/compile/recipe.hpp"

#include "compiler/stand_ins.hpp"
#include "core/base/text.hpp"

namespace kiln {

Recipe recipe_of(const CompileJob& job, const std::vector<BlobDigest>& header_layers,
                 const protocol::ToolkitInfo& toolkit) {
  Recipe recipe{
      {"toolkit", "",
       fmt::format("{} {}", to_string(toolkit.version), to_hex(toolkit.fingerprint))},
      {"output", "", fmt::format("{}{}", name_of(job.emit), job.keep_ptx ? " and ptx" : "")},
      {"source", "", to_hex(digest_of(job.source))},
      {"program", "", job.files.program},
      {"directory", "", job.files.directory},
      {"built-in headers", "", std::string{name_of(job.builtin_headers)}},
  };
  if (job.builtin_headers == protocol::BuiltinHeaders::all) {
    recipe.push_back({"stand-ins", "", to_hex(stand_ins_digest())});
  }
  for (const auto& tree : header_layers) recipe.push_back({"in-memory headers", "", to_hex(tree)});
  if (header_layers.size() > 1) {  // For `kiln explain`, which compares the merged files.
    recipe.push_back({"layers of headers", "", std::to_string(header_layers.size())});
  }
  for (const auto& [name, text] : job.files.named_headers) {
    recipe.push_back({"header", name, to_hex(digest_of(text))});
  }
  for (const std::string& name : job.names) recipe.push_back({"name", name, name});
  for (const std::string& word : to_words(job.options)) {
    recipe.push_back({"option", word.substr(0, word.find('=')), word});
  }
  return recipe;
}

}  // namespace kiln
