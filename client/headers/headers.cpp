#include "client/headers/header_content.hpp"
#include "core/base/codec.hpp"
#include "core/protocol/protocol.hpp"
#include "core/source/header_tree.hpp"

namespace kiln {
namespace {

std::size_t bytes_of(std::span<const Headers> layers) {
  std::size_t bytes = 0;
  for (const Headers& layer : layers) bytes += layer.content()->encoded.size();
  return bytes;
}

/// Layers past these are merged, so that no limit refuses what it would take as flat headers.
bool is_within_limits(std::span<const Headers> layers) {
  std::size_t files = 0;
  for (const Headers& layer : layers) files += layer.content()->directives.size();
  return layers.size() <= protocol::most_header_layers && bytes_of(layers) <= limits::blob_bytes &&
         files <= limits::table_entries;
}

void merge_smallest_neighbours(std::vector<Headers>& layers) {
  const auto pair_at = [](auto lower) { return std::span<const Headers>(lower, 2); };
  auto smallest = layers.begin();
  for (auto lower = smallest; lower + 1 != layers.end(); ++lower) {
    if (bytes_of(pair_at(lower)) < bytes_of(pair_at(smallest))) smallest = lower;
  }
  *smallest = merged(pair_at(smallest));
  layers.erase(smallest + 1);
}

}  // namespace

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

  std::vector<Headers> layers = layers_of(base);
  for (Headers& layer : layers_of(*this)) {
    // An equal layer beneath would be hidden wholly.
    std::erase_if(layers, [&](const Headers& lower) {
      return lower.content_->digest == layer.content_->digest;
    });
    layers.push_back(std::move(layer));
  }
  while (layers.size() > 1 && !is_within_limits(layers)) merge_smallest_neighbours(layers);
  if (layers.size() == 1) return layers.front();

  KeyBuilder key;
  for (const Headers& layer : layers) key.add("layer", layer.content_->digest);
  Headers layered;
  layered.content_ = std::make_shared<const Content>(
      Content{.digest = key.finish<BlobDigest>(), .layers = std::move(layers)});
  return layered;
}

std::vector<Headers> layers_of(const Headers& headers) {
  const Headers::Content* content = headers.content();
  if (!content) return {};
  return content->layers.empty() ? std::vector<Headers>{headers} : content->layers;
}

Headers merged(std::span<const Headers> layers) {
  HeaderTree tree;
  for (const Headers& layer : layers) {
    auto files = decode<HeaderTree>(layer.content()->encoded);
    if (!files) return layer;  // It has too many files, and the service will say so.
    tree.overlay(*std::move(files));
  }
  return Headers{tree.files};
}

}  // namespace kiln
