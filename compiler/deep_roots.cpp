#include "compiler/deep_roots.hpp"

#include "core/paths.hpp"

namespace kiln {
namespace {

constexpr std::string_view padding = "/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~";

}  // namespace

std::string with_deep_root(std::string path) {
  if (!path_below(neutral::root, path) || path_below(neutral::mapped, path)) return path;
  return path.insert(std::min(path.find('/', neutral::root.size() + 1), path.size()), padding);
}

CompileJob with_deep_roots(CompileJob job) {
  for (auto* paths : {&job.options.include_directories, &job.options.pre_includes}) {
    for (std::string& path : *paths) path = with_deep_root(path);
  }
  job.files.program = with_deep_root(job.files.program);
  return job;
}

std::string with_shallow_roots(std::string text) {
  for (auto at = text.find(padding); at != std::string::npos; at = text.find(padding, at)) {
    text.erase(at, padding.size());
  }
  return text;
}

}  // namespace kiln
