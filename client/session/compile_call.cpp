#include "client/session/compile_call.hpp"

#include "client/headers/in_memory_names.hpp"
#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

/// The first of `paths` that could be the header which the log says was not found.
std::optional<std::string> not_opened(std::string_view log, std::span<const std::string> paths) {
  constexpr std::string_view complaint = "open source file \"";
  const std::size_t at = log.rfind(complaint);
  if (at == std::string_view::npos) return std::nullopt;
  log.remove_prefix(at + complaint.size());
  const std::string end = tidy_path(log.substr(0, log.find('"')));
  const auto path =
      std::ranges::find_if(paths, [&](const auto& each) { return each.ends_with(end); });
  return path == paths.end() ? std::nullopt : std::optional{*path};
}

const Headers::Content* find_layer(const Headers& headers, const BlobDigest& digest) {
  for (const Headers& layer : layers_of(headers)) {
    if (layer.content()->digest == digest) return layer.content();
  }
  return nullptr;
}

}  // namespace

CompileCall::Files::Files(const CompileCall& call)
    : snapshot{call.caches_.reader, call.paths_},
      walk{snapshot, call.paths_, call.options_, call.headers_} {}

CompileCall::CompileCall(HeaderCaches& caches, protocol::CompileRequest request,
                         CompileOptions options, PathMap paths, Headers headers)
    : caches_{caches},
      request_{std::move(request)},
      options_{std::move(options)},
      paths_{std::move(paths)},
      headers_{std::move(headers)} {
  protocol::CompileInputs& inputs = request_.inputs;
  inputs.program = paths_.program();
  inputs.directory = paths_.working_directory();
  inputs.options = to_words(options_);
  name_headers();
  walk_start_ = WalkStart::of(inputs, options_);
  reads_key_ = PastReads::key_of(inputs, options_, walk_start_);
  if (reads_key_) recalled_ = caches_.reads.recall(*reads_key_, paths_);
  if (!recalled_) {
    recalled_ = caches_.walks.recall(walk_start_, paths_);
    if (recalled_) ask_for_reads();
  }
  if (recalled_) {
    request_.file_table = recalled_->kept->digest;
  } else {
    walk_includes();
  }
}

void CompileCall::name_headers() {
  protocol::CompileInputs& inputs = request_.inputs;
  inputs.header_tree.reset();
  inputs.header_overlays.clear();
  for (const Headers& layer : layers_of(headers_)) {
    if (inputs.header_tree) {
      inputs.header_overlays.push_back(layer.content()->digest);
    } else {
      inputs.header_tree = layer.content()->digest;
    }
  }
}

bool CompileCall::is_strict() const {
  return request_.envelope.recache || !request_.inputs.header_overlays.empty();
}

bool CompileCall::simplify() {
  if (request_.inputs.header_overlays.empty()) return false;
  headers_ = merged(layers_of(headers_));
  name_headers();
  return true;
}

void CompileCall::ask_for_reads() {
  lacks_reads_ = reads_key_ && table().files.size() >= KeptTable::fewest_paths;
  request_.envelope.wants_dependencies |= lacks_reads_;
}

void CompileCall::note_reads(const protocol::Answer& answer) {
  if (!lacks_reads_ || !answer.absences) return;
  std::vector<std::string> read = answer.dependencies;
  read.insert(read.end(), answer.absences->begin(), answer.absences->end());
  if (auto fewer =
          caches_.reads.remember(*reads_key_, paths_, table(), names_included(), std::move(read))) {
    recalled_ = std::move(fewer);
    files_.reset();
  }
}

void CompileCall::walk_includes() {
  IncludeWalk& walk = files_.emplace(*this).walk;
  walk.start(request_.inputs.source, request_.inputs.named_headers);
  asked_key_ = walk.asked_paths_key();
  if (asked_key_ && asked_.empty()) asked_ = caches_.asked.recall(*asked_key_);
  for (const std::string& path : asked_) walk.answer(path);
  update_table();
}

void CompileCall::update_table() {
  table_ = encode(snapshot().table());
  request_.file_table = digest_of(table_);
  caches_.walks.remember(walk_start_, files_->walk, snapshot(), *request_.file_table);
  ask_for_reads();
  // A table that fits into the same packet is cheaper to send than to be asked for.
  constexpr std::size_t small = 1024;
  if (table_.size() <= small) uploads_.add(table_);
}

Result<void> CompileCall::meet(const protocol::Need& need) {
  request_.envelope.after_job |= need.ran_job;
  uploads_.next_round(need);
  if (!files_ && need.paths.empty() && need.blobs == std::vector{recalled_->kept->digest}) {
    uploads_.add(encode(table()));
    return {};
  }
  if (!files_) {
    walk_includes();
    if (request_.file_table != recalled_->kept->digest) return {};  // The need is out of date.
  }

  for (const BlobDigest& digest : need.blobs) {
    std::optional<std::string> bytes;
    if (digest == request_.file_table) {
      bytes = table_;
    } else if (const auto* layer = find_layer(headers_, digest)) {
      bytes = layer->encoded;
    } else if (snapshot().has(digest)) {
      bytes = snapshot().bytes(digest);
    } else {
      return Error{.message = "the service asks for bytes that the request does not name"};
    }
    if (!bytes) {  // The file has changed since it was hashed.
      walk_includes();
      return {};
    }
    if (!uploads_.add(*std::move(bytes))) break;
  }

  answer(need.paths);
  return {};
}

bool CompileCall::agrees_with(const ReadSet& reads) {
  const Comparison comparison = compare(reads, &table());
  if (!comparison.may_agree() || comparison.agrees()) return comparison.agrees();
  answer(comparison.unanswered);
  return compare(reads, &table()).agrees();
}

void CompileCall::answer(const std::vector<std::string>& paths) {
  if (paths.empty()) return;
  if (!files_) walk_includes();
  for (const std::string& path : paths) {
    if (files_->walk.answer(path)) asked_.push_back(path);
  }
  if (asked_key_) caches_.asked.remember(*asked_key_, asked_);
  update_table();
}

Result<void> CompileCall::check_no_name_clash(const std::string& program) const {
  const auto& identities = files_ ? snapshot().identities() : recalled_->kept->identities;
  const auto name =
      name_reached_by_path(program, request_.inputs.named_headers,
                           {paths_, options_.pre_includes, names_included(), table(), identities});
  if (!name) return {};
  return Error{ErrorCode::unsupported,
               fmt::format("{} is in memory, and is also reached as a file", quote(*name))};
}

Evidence CompileCall::evidence() const {
  Evidence evidence = files_ ? snapshot().evidence() : recalled_->evidence;
  if (options_.records_paths()) evidence.add(".", Stamp::of("."));
  return evidence;
}

protocol::Answer CompileCall::for_caller(protocol::Answer answer) const {
  answer.log = paths_.with_real_paths(answer.log);
  if (!caller_wants_dependencies_) answer.dependencies.clear();
  answer.absences.reset();
  for (std::string& path : answer.dependencies) path = paths_.real(path);
  std::ranges::sort(answer.dependencies);
  const auto repeats = std::ranges::unique(answer.dependencies);
  answer.dependencies.erase(repeats.begin(), repeats.end());
  return answer;
}

protocol::Explained CompileCall::for_caller(protocol::Explained explanation) const {
  for (Difference& difference : explanation.differences) {
    difference.subject = paths_.with_real_paths(difference.subject);
  }
  return explanation;
}

Error CompileCall::for_caller(Error error) const {
  if (files_ && error.code == ErrorCode::header_withheld) {
    for (const auto& [path, reason] : snapshot().reasons_withheld()) {
      if (error.message.find(quote(path)) != std::string::npos) error.message += ": " + reason;
    }
  }
  if (error.code == ErrorCode::compile_error) {
    if (const auto path =
            not_opened(error.log, files_ ? snapshot().denied() : recalled_->kept->denied)) {
      error.code = ErrorCode::header_withheld;
      error.message = fmt::format("cannot read the header {}: Permission denied", quote(*path));
    }
  }
  error.message = to_valid_utf8(paths_.with_real_paths(error.message));
  error.log = paths_.with_real_paths(error.log);
  return error;
}

}  // namespace kiln
