#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/lru_cache.hpp"
#include "service/toolkits/step_tool_search.hpp"

namespace kiln {

/// Decides which toolkits a request may choose from. A shared service offers all that it has. A
/// private one offers what its caller would find by itself, so that no caller's toolkit becomes
/// another's; any other that is loaded must be named by its build or its exact version.
/// Safe to share between threads.
class ToolkitOffer {
 public:
  /// `toolkits` must outlive this.
  ToolkitOffer(Toolkits& toolkits, WorkerSettings settings)
      : toolkits_{toolkits}, settings_{std::move(settings)} {}

  /// `places` is the value of `toolkit_places_header`, if the request has one, and `name` is as in
  /// `protocol::ToolkitChoice`. Never blocks its executor.
  boost::asio::awaitable<Result<Toolkits::List>> toolkits_for(std::string_view places,
                                                              std::string_view name);
  /// The same, but it blocks while it searches the places and loads what is new or has changed.
  Result<Toolkits::List> load(std::string_view places, std::string_view name = {});
  /// See `StepToolSearch::find`. Never blocks its executor.
  boost::asio::awaitable<Result<Toolkits::List>> toolkit_with(const protocol::StepTool& tool);
  /// The one thread that loads toolkits, each of which takes about a second.
  boost::asio::thread_pool& loading_thread() { return loading_thread_; }
  /// True on a private service for a fingerprint or a build id, which mean the same to all callers.
  bool is_for_any_caller(std::string_view name) const;

 private:
  using Paths = std::vector<std::string>;

  /// Never blocks. Null if `load` has to find the answer.
  Toolkits::List find(std::string_view places, std::string_view name);
  Result<Paths> search(std::string_view header_value);
  bool is_loaded(const std::string& path);
  Toolkits::List offer(const Paths& paths, std::string_view name);
  Toolkits::List offer_without_search(std::string_view name);

  Toolkits& toolkits_;
  const WorkerSettings settings_;
  /// What was found for each caller's places, so that a hit never waits for the loading thread. A
  /// toolkit that is newly installed in an earlier place is found when the entry expires.
  LruCache<std::string, Paths> searches_{256, std::chrono::seconds{10}};
  StepToolSearch step_tools_{toolkits_, settings_};
  boost::asio::thread_pool loading_thread_{1};
};

}  // namespace kiln
