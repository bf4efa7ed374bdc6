#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/lru_cache.hpp"
#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// What a request says about its toolkit.
struct ToolkitWish {
  std::string_view places;  ///< The value of `toolkit_places_header`, if the request has one.
  std::string_view name{};  ///< As in `protocol::ToolkitChoice`.
};

/// Decides which toolkits a request may choose from. A shared service offers all that it has. A
/// private one offers what its caller would find by itself, so that no caller's toolkit becomes
/// another's; any other that is loaded must be named by its build or its exact version.
/// Safe to share between threads.
class ToolkitOffer {
 public:
  /// `toolkits` must outlive this.
  ToolkitOffer(Toolkits& toolkits, WorkerSettings settings)
      : toolkits_{toolkits}, settings_{std::move(settings)} {}

  /// Never blocks. Null if `load` has to find the answer.
  Toolkits::List find(ToolkitWish wish);
  /// Blocks while it searches the caller's places, and loads what is new or has changed.
  Result<Toolkits::List> load(ToolkitWish wish);
  /// Whether a request with that name gets the same toolkit whatever its caller's own are.
  bool is_for_any_caller(std::string_view name) const;

 private:
  using Paths = std::vector<std::string>;

  Result<Paths> search(std::string_view header_value);
  bool is_loaded(const std::string& path);
  Toolkits::List offer(const Paths& paths, std::string_view name);
  Toolkits::List offer_without_search(std::string_view name);

  Toolkits& toolkits_;
  const WorkerSettings settings_;
  /// By their places. A toolkit that is installed in an earlier place is found when this expires.
  LruCache<std::string, Paths> searches_{256, std::chrono::seconds{10}};
};

}  // namespace kiln
