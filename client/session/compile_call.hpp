#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/headers/asked_paths.hpp"
#include "client/headers/include_walk.hpp"
#include "client/headers/past_reads.hpp"
#include "client/session/uploads.hpp"

namespace kiln {

/// What a client keeps about the caller's headers from one compile to the next.
struct HeaderCaches {
  explicit HeaderCaches(const std::string& home) : asked{home}, reads{home, reader} {}

  HeaderReader reader;
  AskedPaths asked;
  RecentWalks walks;
  PastReads reads;
};

/// One compile request over its rounds: it tells the service about the caller's files, and puts
/// the caller's paths back into what the service says.
class CompileCall {
 public:
  /// `options` are those that `paths` has rewritten. `caches` must outlive the call.
  CompileCall(HeaderCaches& caches, protocol::CompileRequest request, CompileOptions options,
              PathMap paths, Headers headers);
  CompileCall(const CompileCall&) = delete;
  CompileCall& operator=(const CompileCall&) = delete;

  /// As the next round is to send it.
  const protocol::CompileRequest& request() const { return request_; }
  /// Whether the request has a field that 0.1.0 lacks.
  bool is_strict() const;
  /// Merges layered headers, which an older service refuses. False if there are none.
  bool simplify();
  Uploads& uploads() { return uploads_; }
  Result<void> meet(const protocol::Need& need);
  /// Whether the caller's files match the read set. Looks up the paths that the table lacks.
  bool agrees_with(const ReadSet& reads);

  /// Fails if a lookup on disk could reach the name of the program or of an in-memory header. Bare
  /// NVRTC would then take the text in memory, which it does not under neutral paths. `program` is
  /// the caller's name for the source.
  Result<void> check_no_name_clash(const std::string& program) const;

  /// Call this with the answer: later compiles that start alike then check only what this one read.
  void note_reads(const protocol::Answer& answer);
  Evidence evidence() const;

  // These put the caller's paths in place of the neutral ones.
  protocol::Answer for_caller(protocol::Answer answer) const;
  protocol::Explained for_caller(protocol::Explained explanation) const;
  Error for_caller(Error error) const;

 private:
  struct Files {
    explicit Files(const CompileCall& call);

    Snapshot snapshot;
    IncludeWalk walk;
  };

  const Snapshot& snapshot() const { return files_->snapshot; }
  const FileTable& table() const { return files_ ? snapshot().table() : recalled_->kept->table; }
  const std::set<std::string>& names_included() const {
    return files_ ? files_->walk.names_included() : recalled_->kept->names_included;
  }
  void name_headers();
  void ask_for_reads();
  void walk_includes();
  void answer(const std::vector<std::string>& paths);
  void update_table();

  HeaderCaches& caches_;
  protocol::CompileRequest request_;
  const CompileOptions options_;
  const PathMap paths_;
  Headers headers_;
  Uploads uploads_{request_.envelope};
  const bool caller_wants_dependencies_ = request_.envelope.wants_dependencies;
  WalkStart walk_start_;
  std::optional<PastReads::Key> reads_key_;
  bool lacks_reads_ = false;               // The table is from a walk, and worth cutting down.
  std::optional<RecalledTable> recalled_;  // Used while `files_` is empty.
  std::optional<Files> files_;
  std::string table_;  // Encoded.
  std::optional<AskedPathsKey> asked_key_;
  std::vector<std::string> asked_;
};

}  // namespace kiln
