#include "client/headers/header_content.hpp"
#include "core/base/codec.hpp"
#include "core/source/header_tree.hpp"

namespace kiln {

Headers::Headers(const std::map<std::string, std::string>& files) {
  if (files.empty()) return;
  Content content;
  if (const auto tree = HeaderTree::make(files)) {
    content.encoded = encode(*tree);
    for (const auto& [name, text] : tree->files) content.directives[name] = scan_directives(text);
  } else {
    content.error = tree.error();
    content.encoded = content.error->message;
  }
  content.digest = digest_of(content.encoded);
  content_ = std::make_shared<const Content>(std::move(content));
}

}  // namespace kiln
