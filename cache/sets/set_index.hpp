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
  // The other inputs of the key. A prefetch makes no key, so it compares these three instead.
  Fingerprint toolkit;
  std::vector<Fingerprint> toolkits_offered;  ///< Empty if the request named its toolkit's build.
  std::string release;
  /// Of the handles and the epoch, so that a remade result counts as new, and gets pinned.
  std::optional<BlobDigest> version;
  /// For a replay, which also needs the blob of `reads`: see service/replay/remembered_request.hpp.
  std::optional<BlobDigest> request;
  std::string target;

  bool operator==(const SetMember&) const = default;
};

BlobDigest digest_of(const ReadSet& reads);

/// The names and members of the working sets: lists, newest first, in notes of the store and in the
/// shared tier. Every call may block on both. Only one thread at a time may `add`.
class SetIndex {
 public:
  /// `shared` may be null. Both must outlive this.
  SetIndex(Store& store, SharedTier* shared) : store_{store}, shared_{shared} {}

  static NoteKey note_of(std::string_view name);
  static NoteKey note_of_names();

  std::vector<std::string> names(const Tenant& tenant);
  std::vector<SetMember> members(const Tenant& tenant, std::string_view name);
  /// Returns whether this node's list changed.
  bool add(const Tenant& tenant, const std::string& name,
           const std::vector<SetMember>& new_members);

 private:
  std::vector<std::string> stored_list(const Tenant& tenant, const NoteKey& note);
  std::vector<std::string> merged_list(const Tenant& tenant, const NoteKey& note);
  void add_name(const Tenant& tenant, const std::string& name);

  Store& store_;
  SharedTier* shared_;
};

}  // namespace kiln
