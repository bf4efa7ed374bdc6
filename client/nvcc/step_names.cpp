#include "client/nvcc/step_names.hpp"

#include <ranges>

#include "client/headers/path_text.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"

namespace kiln::nvcc {
namespace {

/// The size of "tmpxft_00004112_00000000-6_" at the start of `name`, or zero.
std::size_t temporary_prefix_size(std::string_view name) {
  constexpr std::size_t dash = std::string_view{"tmpxft_00004112_00000000"}.size();
  if (!name.starts_with(neutral::temporary) || name.find('-') != dash) return 0;
  return name.find('_', dash) + 1;
}

}  // namespace

bool is_temporary(std::string_view path) {
  return temporary_prefix_size(base_name(path)) > 0;
}

std::string StepNames::name_file(const std::string& path) {
  const std::string_view name = base_name(path);
  const std::size_t prefix_size = temporary_prefix_size(name);
  if (prefix_size == 0) return name_file(path, seen_path(renames_, path));
  return name_file(path, fmt::format("{}{}{}", name == path ? "" : "/tmp/", neutral::temporary,
                                     name.substr(prefix_size)));
}

std::string StepNames::name_file(const std::string& path, const std::string& seen) {
  if (real_files_.emplace(seen, path).first->second != path) ambiguous_ = seen;
  return seen;
}

std::string StepNames::name_source(std::string_view path) {
  if (const auto known = seen_sources_.find(path); known != seen_sources_.end()) {
    return known->second;
  }
  if (const Rename* rename = rename_for(renames_, path)) {
    ways_back_.emplace(rename->seen, rename->real);
  }
  const std::string real{path};
  return seen_sources_[real] = name_file(real, seen_path(renames_, path));
}

Result<void> StepNames::check_unambiguous() const {
  if (ambiguous_.empty()) return {};
  return Error{ErrorCode::unsupported,
               fmt::format("{} could mean two files; give each directory of KILN_PREFIX_MAP a name "
                           "of its own",
                           quote(ambiguous_))};
}

std::string StepNames::real_path(std::string_view seen) const {
  if (const auto file = real_files_.find(seen); file != real_files_.end()) return file->second;
  // cudafe++ garbles names that are not ASCII. In reverse order, the innermost directory is first.
  for (const auto& [directory, real] : std::views::reverse(ways_back_)) {
    if (const auto rest = path_below(directory, seen)) return join_path(real, *rest);
  }
  return std::string{seen};
}

std::string StepNames::with_real_paths(std::string_view text) const {
  std::string result;
  for (bool may_start = true; !text.empty();) {
    const auto* found = may_start ? longest_name_at_start(text) : nullptr;
    result += found ? found->second : text.substr(0, 1);
    text.remove_prefix(found ? found->first.size() : 1);
    may_start = !found && !can_be_in_a_path(result.back());
  }
  return result;
}

const StepNames::Names::value_type* StepNames::longest_name_at_start(std::string_view text) const {
  // The last name that is not after `text` shares the most with it.
  for (auto after = real_files_.upper_bound(text); after != real_files_.begin();
       after = real_files_.upper_bound(text)) {
    const auto& name = *std::prev(after);
    if (text.starts_with(name.first)) return name.first.empty() ? nullptr : &name;
    text = {text.begin(), std::ranges::mismatch(text, name.first).in1};
  }
  return nullptr;
}

}  // namespace kiln::nvcc
