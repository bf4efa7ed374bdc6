#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/headers/asked_paths.hpp"
#include "client/headers/include_walk.hpp"
#include "client/headers/recent_walks.hpp"
#include "client/session/uploads.hpp"

namespace kiln {

/// What one client knows of its disk from earlier compiles.
struct DiskMemory {
  HeaderReader reader;
  AskedPaths asked;
  RecentWalks walks;
};

/// One compile request over its rounds: it tells the service about the caller's files, and puts
/// the caller's paths back into what the service says.
class CompileCall {
 public:
  /// `options` are those that `paths` has rewritten. `memory` must outlive the call.
  CompileCall(DiskMemory& memory, protocol::CompileRequest request, CompileOptions options,
              PathMap paths, Headers headers);
  CompileCall(const CompileCall&) = delete;
  CompileCall& operator=(const CompileCall&) = delete;

  /// As the next round is to send it.
  const protocol::CompileRequest& request() const { return request_; }
  Uploads& uploads() { return uploads_; }
  Result<void> meet(const protocol::Need& need);
  /// The service's test for a hit, made here. Looks up the paths that it has to.
  bool agrees_with(const ReadSet& reads);

  /// NVRTC matches the program and its in-memory headers by their names, also against paths on
  /// disk. Fails if the lookups so far could meet one, which they would miss under neutral paths.
  /// `program` is the caller's name for it.
  Result<void> check_names_stay_apart(const std::string& program) const;

  Evidence evidence() const;

  protocol::Answer for_caller(protocol::Answer answer) const;
  Explanation for_caller(Explanation explanation) const;
  Error for_caller(Error error) const;

 private:
  struct Files {
    explicit Files(const CompileCall& call);

    Snapshot snapshot;
    IncludeWalk walk;
  };

  const Snapshot& snapshot() const { return files_->snapshot; }
  const FileTable& table() const { return files_ ? snapshot().table() : repeat_->walk->table; }
  void look_at_disk();
  void answer(const std::vector<std::string>& paths);
  void state_table();

  DiskMemory& memory_;
  protocol::CompileRequest request_;
  const CompileOptions options_;
  const PathMap paths_;
  const Headers headers_;
  Uploads uploads_{request_.envelope};
  WalkStart walk_start_;
  std::optional<RecentWalks::Repeat> repeat_;  // Stands in until `files_` are needed.
  std::optional<Files> files_;
  std::string table_;  // Encoded.
  std::optional<WalkTopic> topic_;
  std::vector<std::string> asked_;
};

}  // namespace kiln
