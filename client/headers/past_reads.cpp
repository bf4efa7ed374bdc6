#include "client/headers/past_reads.hpp"

namespace kiln {

std::optional<PastReads::Key> PastReads::key_of(const protocol::CompileInputs& inputs,
                                                const CompileOptions& options,
                                                const WalkStart& start) {
  const std::string_view source = inputs.source;
  const std::size_t last = source.rfind("include");
  if (last == std::string_view::npos && options.pre_includes.empty()) return std::nullopt;
  return KeyBuilder{}
      .add("walk", start.key)
      .add("head", last == std::string_view::npos ? "" : source.substr(0, source.find('\n', last)))
      .add_each("option", inputs.options)
      .add("toolkit", encode(inputs.toolkit))
      .add("built-in headers", encode(inputs.builtin_headers))
      .finish<Key>();
}

std::optional<RecalledTable> PastReads::recall(const Key& key, const PathMap& paths) {
  if (const auto kept = tables_.find(key)) {
    if (auto evidence = (*kept)->check(paths)) return RecalledTable{*kept, *std::move(evidence)};
  }
  const auto note = notes_.read(key);
  auto table = note ? look_up(*note, paths) : std::nullopt;
  // A file that has changed may include others by now.
  if (!table || table->kept->digest != note->table) return std::nullopt;
  keep_in_memory(key, *table);
  return table;
}

std::optional<RecalledTable> PastReads::remember(const Key& key, const PathMap& paths,
                                                 const FileTable& sent,
                                                 const std::set<std::string>& names_included,
                                                 std::vector<std::string> read) {
  // The service has named these paths, so none is touched that the walk did not reach.
  ReadSet as_sent;
  for (const std::string& path : read) {
    const FileState* state = sent.find(path);
    if (!state || state->status == FileState::Status::withheld) return std::nullopt;
    as_sent.files[path] = *state;
  }
  std::ranges::sort(read);
  Note note{std::move(read), {names_included.begin(), names_included.end()}};
  auto table = look_up(note, paths);
  if (!table || !compare(as_sent, &table->kept->table).agrees()) return std::nullopt;
  note.table = table->kept->digest;
  notes_.write(key, std::move(note));
  keep_in_memory(key, *table);
  return table;
}

std::optional<RecalledTable> PastReads::look_up(const Note& note, const PathMap& paths) {
  Snapshot snapshot{reader_, paths, Depth::digest};
  for (const std::string& path : note.paths) snapshot.look_up(path);
  if (!snapshot.reasons_withheld().empty()) return std::nullopt;
  return RecalledTable{std::make_shared<const KeptTable>(
                           snapshot, digest_of(encode(snapshot.table())),
                           std::set(note.names_included.begin(), note.names_included.end())),
                       snapshot.evidence()};
}

void PastReads::keep_in_memory(const Key& key, const RecalledTable& table) {
  const KeptTable& kept = *table.kept;
  if (!table.evidence.is_valid()) return;
  tables_.put(key, table.kept, kept.table.files.size() + kept.names_included.size());
}

}  // namespace kiln
