#include "service/toolkits/toolkit_offer.hpp"

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/shared_library.hpp"
#include "core/toolkit/toolkit_name.hpp"
#include "core/toolkit/toolkit_places.hpp"
#include "service/http/offload.hpp"
#include "service/toolkits/toolkit_search.hpp"

namespace kiln {
namespace {

/// A program under `kiln run` often has another NVRTC than its machine, whose toolkit would take a
/// third of a second to load for nothing.
bool may_have(const std::string& path, std::string_view name) {
  if (!name.starts_with(build_name_prefix)) return true;
  const auto files = find_toolkit(path);
  const std::string_view build = name.substr(build_name_prefix.size());
  return !files || build_id_of_file(files->nvrtc) == build ||
         build_id_of_file(files->linker.nvjitlink) == build;
}

}  // namespace

using protocol::ToolkitInfo;

boost::asio::awaitable<Result<Toolkits::List>> ToolkitOffer::toolkits_for(std::string_view places,
                                                                          std::string_view name) {
  if (auto offered = find(places, name)) co_return offered;
  const auto search_and_load = [&] { return load(places, name); };
  co_return co_await offload(loading_thread_, search_and_load);
}

boost::asio::awaitable<Result<Toolkits::List>> ToolkitOffer::toolkit_with(
    const protocol::StepTool& tool) {
  const auto search = [&] { return step_tools_.find(tool); };
  co_return co_await offload(loading_thread_, search);
}

Toolkits::List ToolkitOffer::find(std::string_view places, std::string_view name) {
  if (toolkits_.may_be_stale()) return nullptr;
  if (auto all = offer_without_search(name)) return all;
  const auto paths = searches_.find(std::string{places});
  const auto is_loaded = std::bind_front(&ToolkitOffer::is_loaded, this);
  return paths && std::ranges::all_of(*paths, is_loaded) ? offer(*paths, name) : nullptr;
}

Result<Toolkits::List> ToolkitOffer::load(std::string_view places, std::string_view name) {
  toolkits_.refresh();
  if (auto all = offer_without_search(name)) return all;
  const auto paths = KILN_TRY(search(places));
  for (const std::string& path : paths) {
    if (is_loaded(path) || !may_have(path, name)) continue;
    KILN_TRY(toolkits_.load_for_caller(path));
  }
  searches_.put(std::string{places}, paths);
  return offer(paths, name);
}

bool ToolkitOffer::is_for_any_caller(std::string_view name) const {
  return settings_.toolkit_source == ToolkitSource::callers && names_one_build(name);
}

Result<ToolkitOffer::Paths> ToolkitOffer::search(std::string_view header_value) {
  // Clients before 0.3.0, and those that speak JSON, get what this process would find.
  const auto places = header_value.empty() ? ToolkitPlaces::from_environment(settings_.program)
                                           : parse_toolkit_places(header_value);
  if (!places)
    return Error{ErrorCode::bad_request, fmt::format("{} is damaged", toolkit_places_header)};
  if (!places->named.empty()) return places->named;
  if (!settings_.toolkits.empty()) return settings_.toolkits;
  const auto first =
      KILN_TRY(first_toolkit_in(places->usual, std::bind_front(&ToolkitOffer::is_loaded, this)));
  return Paths{first};
}

bool ToolkitOffer::is_loaded(const std::string& path) {
  return !toolkits_
              .use([&](const std::string& loaded, const ToolkitInfo&) { return loaded == path; })
              ->empty();
}

Toolkits::List ToolkitOffer::offer(const Paths& paths, std::string_view name) {
  const auto is_named = [&](const ToolkitInfo& toolkit) { return matches_name(toolkit, name); };
  auto own = toolkits_.use(
      [&](const std::string& path, const ToolkitInfo&) { return contains(paths, path); });
  if (!parse_version(name) || std::ranges::any_of(*own, is_named)) return own;
  return toolkits_.use([&](const std::string& path, const ToolkitInfo& toolkit) {
    return contains(paths, path) || is_named(toolkit);
  });
}

/// Null if the offer depends on the caller's places.
Toolkits::List ToolkitOffer::offer_without_search(std::string_view name) {
  if (settings_.toolkit_source == ToolkitSource::service) return toolkits_.list();
  if (!names_one_build(name)) return nullptr;
  const auto named = toolkits_.use(
      [&](const std::string&, const ToolkitInfo& toolkit) { return matches_name(toolkit, name); });
  return named->empty() ? nullptr : named;  // It may be the caller's own, and not loaded yet.
}

}  // namespace kiln
