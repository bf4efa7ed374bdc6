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

Headers Headers::over(const Headers& base) const {
  if (!base.content_ || (content_ && content_->error)) return *this;
  if (!content_ || base.content_->error) return base;
  HeaderTree::Files files = decode<HeaderTree>(content_->encoded).value().files;
  files.merge(decode<HeaderTree>(base.content_->encoded).value().files);
  return Headers{files};
}

}  // namespace kiln
