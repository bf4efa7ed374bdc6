#include "compiler/virtual_tree.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "compiler/deep_roots.hpp"
#include "compiler/precompiled_header.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "core/source/source_text.hpp"

namespace kiln {
namespace {

using Node = VirtualTree::Node;

// `#pragma once` goes by inode, so each kind of node has a range of its own.
enum class Range : std::uint8_t { client, toolkit, stand_in, memory, directory, closing };

std::uint64_t inode(Range range, std::uint64_t number) {
  constexpr unsigned number_bits = 56;
  return std::uint64_t{static_cast<std::uint8_t>(range)} << number_bits |
         (number & ((std::uint64_t{1} << number_bits) - 1));
}

std::uint64_t inode(Range range, std::string_view path) {
  return inode(range, std::hash<BlobDigest>{}(digest_of(path)));
}

std::optional<Node> find_in_pack(const HeaderPack& pack, Range range, std::string_view path) {
  const HeaderPack::Entry* header = pack.find(path);
  if (!header) return std::nullopt;
  return Node{inode(range, header->number), header->text};
}

}  // namespace

std::string compilable_text(std::string_view bytes) {
  std::string text = decode_text(bytes);
  if (const auto line = line_of_nul(text)) {
    return fmt::format(
        "{}#error line {} has a NUL byte (is the file binary, or UTF-16 without a byte order "
        "mark?)\n",
        std::string(*line - 1, '\n'), *line);
  }
  return text;
}

LayeredFile find_layered(const CallerFiles& files, std::string_view relative_path) {
  const auto* file = files.headers.find(relative_path);
  if (!file) return {};
  if (!std::ranges::binary_search(files.top_layer, file->first)) return {.exists = true};
  return {.exists = true, .in_top_layer = digest_of(file->second)};
}

VirtualTree::VirtualTree(const CallerFiles& files, const BuiltinPacks& packs, HeaderSource source)
    : files_{files},
      packs_{packs},
      source_{std::move(source)},
      working_directory_{files.directory} {
  programs_ = {absolute(files.program), absolute("__nv_nvrtc_builtin_header.h"),
               absolute("__nv_name_map")};
  for (const auto& header : files.named_headers) programs_.insert(absolute(header.name));
  for (const std::string& path : programs_) directories_.emplace(parent_of(path));
}

void VirtualTree::resume(const Visits& visits) {
  visits_ = visits;
  for (const auto& [path, read] : visits.reads.files) {
    directories_.emplace(parent_of(path));
    if (read.digest) identities_.emplace(files_.table.files.at(path).identity, read.identity);
  }
  for (const auto& [path, number] : visits.inodes) precompiled_.insert(number);
}

bool VirtualTree::revisits_alias() const {
  std::set<std::uint64_t> seen;
  return std::ranges::any_of(std::views::values(visits_.inodes), [&](std::uint64_t number) {
    return reopened_.contains(number) && !seen.insert(number).second;
  });
}

bool VirtualTree::needs_deep_roots() const {
  std::map<std::filesystem::path, std::uint64_t> by_text;
  return std::ranges::any_of(visits_.inodes, [&](const auto& opened) {
    const auto text = std::filesystem::path{opened.first}.lexically_normal();
    return by_text.try_emplace(text, opened.second).first->second != opened.second;
  });
}

void VirtualTree::deepen_roots() {
  working_directory_ = with_deep_root(files_.directory);
}

// NVRTC also stats the texts that it holds, directories, and names that it has escaped or shortened
// itself. None of that is recorded: every header that it looks for is opened too, and two names in
// one directory are one inode anyway. So a result does not depend on the working directory.
std::optional<Node> VirtualTree::stat(std::string_view path) {
  std::string full = absolute(path);
  if (full.size() > 1 && full.ends_with('/')) full.pop_back();
  if (visits_.reads.files.contains(full)) return find(full);
  if (programs_.contains(full)) return std::nullopt;
  if (directories_.contains(full)) return Node{.inode = inode(Range::directory, full)};
  auto node = find(full);
  if (!node) visits_.reads.files.erase(full);
  return node;
}

std::optional<std::string_view> VirtualTree::open(std::string_view path) {
  const std::string full = absolute(path);
  const auto node = find(full);
  if (!node) return std::nullopt;
  visits_.inodes.emplace(full, node->inode);
  if (precompiled_.contains(node->inode)) reopened_.insert(node->inode);
  return node->text;
}

std::string VirtualTree::absolute(std::string_view path) const {
  return tidy_path(with_shallow_roots(join_path(files_.directory, path)));
}

std::optional<Node> VirtualTree::find(const std::string& path) {
  directories_.emplace(parent_of(path));
  if (path == pch::closing_path) return Node{inode(Range::closing, 0), pch::closing_text};
  if (const auto rest = path_below(neutral::toolkit, path)) {
    return find_in_pack(packs_.toolkit, Range::toolkit, *rest);
  }
  if (const auto rest = path_below(neutral::stand_ins, path)) {
    return find_in_pack(packs_.stand_ins, Range::stand_in, *rest);
  }
  if (const auto rest = path_below(neutral::headers, path)) return find_in_memory(*rest);
  if (const auto rest = path_below(parent_of(files_.program), path)) {
    if (auto node = find_in_memory(*rest)) return node;
  }
  return find_on_client(path);
}

std::optional<Node> VirtualTree::find_in_memory(std::string_view relative_path) {
  if (!files_.top_layer.empty()) {
    const auto [visit, is_first] = visits_.layered.try_emplace(std::string{relative_path});
    if (is_first) visit->second = find_layered(files_, relative_path);
  }
  const auto* file = files_.headers.find(relative_path);
  if (!file) return std::nullopt;
  const auto [text, is_new] = texts_.try_emplace(inode(Range::memory, file->first));
  if (is_new) text->second = compilable_text(file->second);
  return Node{text->first, text->second};
}

// A path that the table does not answer counts as absent. The service sees that in the read set,
// and asks the client before it trusts the result.
std::optional<Node> VirtualTree::find_on_client(const std::string& path) {
  FileState& read = visits_.reads.files[path];
  const FileState* state = files_.table.find(path);
  if (!state || state->status != FileState::Status::found) return std::nullopt;

  const auto next_identity = static_cast<std::uint32_t>(identities_.size() + 1);
  read = *state;
  read.identity = identities_.try_emplace(state->identity, next_identity).first->second;
  const auto [text, is_new] = texts_.try_emplace(inode(Range::client, read.identity));
  if (is_new) text->second = compilable_text(source_(state->digest.value()).value());
  return Node{text->first, text->second};
}

}  // namespace kiln
