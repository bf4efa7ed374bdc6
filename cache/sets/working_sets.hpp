#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "cache/sets/set_index.hpp"

namespace kiln {

struct SetSummary {
  std::string name;
  std::size_t results = 0;
  bool pinned = false;
};

struct SetImport {
  SetSummary set;
  std::size_t results = 0;
  std::size_t without_toolkit = 0;   ///< No request finds these until their toolkit's build runs.
  std::size_t of_other_release = 0;  ///< Requests may have other keys by now.
};

/// The results that programs used, by their KILN_SET name: to prefetch, pin or export together.
/// Safe to share between threads. All but `join` may block on the disk and the shared tier.
class WorkingSets {
 public:
  using Toolkits = std::span<const protocol::ToolkitInfo>;

  /// Asked before each result is taken, with the bytes of all results so far. False gives up, and
  /// what is returned then is incomplete.
  using HasRoom = std::function<bool(std::size_t)>;

  /// `shared` may be null. Both must outlive this.
  WorkingSets(Store& store, SharedTier* shared, Report report);
  /// Stores the sets' new members.
  ~WorkingSets();

  void join(const Tenant& tenant, const std::string& name, SetMember member);

  /// The newest first, and perhaps without those that have only just joined.
  std::vector<SetMember> stored_members(const Tenant& tenant, const std::string& name) {
    return index_.members(tenant, name);
  }
  std::vector<SetSummary> list(const Tenant& tenant);
  /// Empty for a set that is not known, as before its program's first run. The caller's requests
  /// choose from `offered`, or name the build of one of `loaded`.
  protocol::Prefetch prefetch(const Tenant& tenant, const std::string& name, Toolkits offered,
                              Toolkits loaded = {}, const HasRoom& has_room = {});

  /// Keeps the set's results on this node, including later members.
  Result<SetSummary> pin(const Tenant& tenant, const std::string& name);
  Result<SetSummary> unpin(const Tenant& tenant, const std::string& name);

  /// The file of set_archive.hpp, with the results that are still stored.
  Result<std::string> export_set(const Tenant& tenant, const std::string& name,
                                 const HasRoom& has_room = {});
  /// Stores nothing unless the whole file is valid.
  Result<SetImport> import_set(const Tenant& tenant, std::string_view file, Toolkits toolkits);

 private:
  using NewMembers = std::map<std::pair<Tenant, std::string>, std::vector<SetMember>>;
  enum class LastTier : std::uint8_t { store, shared_tier };

  std::vector<SetMember> members(const Tenant& tenant, const std::string& name);
  std::optional<JobOutput> result_of(const Tenant& tenant, const SetMember& member,
                                     LastTier last_tier);
  void write_in_background(const std::stop_token& stop);
  void store_new_members();
  // These need `write_mutex_`.
  void add(const Tenant& tenant, const std::string& name,
           const std::vector<SetMember>& new_members);
  Result<SetSummary> pin_stored(const Tenant& tenant, const std::string& name);

  Store& store_;
  SharedTier* shared_;
  const Report report_;
  SetIndex index_;
  std::mutex write_mutex_;

  std::mutex mutex_;  // Never held across the disk.
  NewMembers new_members_;
  std::size_t new_member_count_ = 0;
  std::condition_variable_any wake_;
  std::jthread writer_;
};

}  // namespace kiln
