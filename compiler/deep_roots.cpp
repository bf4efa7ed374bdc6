#include "compiler/deep_roots.hpp"

#include "core/source/paths.hpp"

namespace kiln {
namespace {

constexpr std::string_view padding = "/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~";

std::string in_deep_directory(const std::string& file) {
  if (!file.starts_with('/')) return file;  // It is searched for in the directories.
  return join_path(with_deep_root(std::string{parent_of(file)}), base_name(file));
}

}  // namespace

std::string with_deep_root(std::string directory) {
  return directory.append(padding);
}

CompileJob with_deep_roots(CompileJob job) {
  for (std::string& directory : job.options.include_directories) {
    directory = with_deep_root(directory);
  }
  for (std::string& header : job.options.pre_includes) header = in_deep_directory(header);
  job.files.program = in_deep_directory(job.files.program);
  return job;
}

std::string with_shallow_roots(std::string text) {
  for (auto at = text.find(padding); at != std::string::npos; at = text.find(padding, at)) {
    text.erase(at, padding.size());
  }
  return text;
}

}  // namespace kiln
