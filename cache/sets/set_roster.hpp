#pragma once

#include <string>
#include <vector>

#include "cache/shared/shared_tier.hpp"
#include "cache/store/store.hpp"
#include "core/protocol/working_set.hpp"

namespace kiln {

/// One result that a program used. This is a stored format.
struct SetMember {
  ResultKey key;
  BlobDigest reads;  ///< Of the encoded `ReadSet`, which tells the outcomes of a key apart.
  /// Unset if the answer depends on more than the inputs, and so cannot be given ahead of time.
  std::optional<InputsDigest> inputs;
  // What the key was made from besides. A prefetch makes no key, so it has to compare these.
  Fingerprint toolkit;
  std::vector<Fingerprint> toolkits_offered;  ///< Empty if the request named its toolkit's build.
  std::string release;
  /// Of the handles and the epoch. A result that is made again thus joins anew, and is pinned.
  std::optional<BlobDigest> version;

  bool operator==(const SetMember&) const = default;
};

BlobDigest digest_of(const ReadSet& reads);

/// Which sets there are and what is in them: lists, newest first, in notes of the store and in the
/// shared tier. Every call may block on both. Only one thread at a time may `add`.
class SetRoster {
 public:
  /// `shared` may be null. Both must outlive this.
  SetRoster(Store& store, SharedTier* shared) : store_{store}, shared_{shared} {}

  static NoteKey note_of(std::string_view name);
  static NoteKey note_of_names();

  std::vector<std::string> names(const Tenant& tenant);
  std::vector<SetMember> members(const Tenant& tenant, std::string_view name);
  /// Returns whether this node's list changed.
  bool add(const Tenant& tenant, const std::string& name, const std::vector<SetMember>& newcomers);

 private:
  std::vector<std::string> stored_list(const Tenant& tenant, const NoteKey& note);
  std::vector<std::string> both_lists(const Tenant& tenant, const NoteKey& note);
  void add_name(const Tenant& tenant, const std::string& name);

  Store& store_;
  SharedTier* shared_;
};

}  // namespace kiln
