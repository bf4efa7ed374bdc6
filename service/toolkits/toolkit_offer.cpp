#include "service/toolkits/toolkit_offer.hpp"

#include "core/base/text.hpp"
#include "core/toolkit/toolkit_name.hpp"
#include "core/toolkit/toolkit_places.hpp"
#include "service/toolkits/toolkit_search.hpp"

namespace kiln {

using protocol::ToolkitInfo;

Toolkits::List ToolkitOffer::find(ToolkitWish wish) {
  if (toolkits_.may_be_stale()) return nullptr;
  if (auto all = offer_without_search(wish.name)) return all;
  const auto paths = searches_.find(std::string{wish.places});
  const auto is_loaded = std::bind_front(&ToolkitOffer::is_loaded, this);
  return paths && std::ranges::all_of(*paths, is_loaded) ? offer(*paths, wish.name) : nullptr;
}

Result<Toolkits::List> ToolkitOffer::load(ToolkitWish wish) {
  toolkits_.refresh();
  if (auto all = offer_without_search(wish.name)) return all;
  const auto paths = search(wish.places);
  if (!paths) return paths.error();
  for (const std::string& path : *paths) {
    if (is_loaded(path)) continue;
    if (const auto adopted = toolkits_.adopt(path); !adopted) return adopted.error();
  }
  searches_.put(std::string{wish.places}, *paths);
  return offer(*paths, wish.name);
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
      first_toolkit_in(places->usual, std::bind_front(&ToolkitOffer::is_loaded, this));
  if (!first) return first.error();
  return Paths{*first};
}

bool ToolkitOffer::is_loaded(const std::string& path) {
  return !toolkits_
              .use([&](const std::string& loaded, const ToolkitInfo&) { return loaded == path; })
              ->empty();
}

Toolkits::List ToolkitOffer::offer(const Paths& paths, std::string_view name) {
  const auto is_named = [&](const ToolkitInfo& toolkit) { return goes_by(toolkit, name); };
  auto own = toolkits_.use(
      [&](const std::string& path, const ToolkitInfo&) { return contains(paths, path); });
  if (!parse_version(name) || std::ranges::any_of(*own, is_named)) return own;
  return toolkits_.use([&](const std::string& path, const ToolkitInfo& toolkit) {
    return contains(paths, path) || is_named(toolkit);
  });
}

/// Null if it depends on the caller's places.
Toolkits::List ToolkitOffer::offer_without_search(std::string_view name) {
  if (settings_.toolkit_source == ToolkitSource::service) return toolkits_.list();
  if (!names_one_build(name)) return nullptr;
  const auto named = toolkits_.use(
      [&](const std::string&, const ToolkitInfo& toolkit) { return goes_by(toolkit, name); });
  return named->empty() ? nullptr : named;  // It may be the caller's own, and not loaded yet.
}

}  // namespace kiln
