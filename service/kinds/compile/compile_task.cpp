#include "service/kinds/compile/compile_task.hpp"

#include "core/base/codec.hpp"
#include "core/source/paths.hpp"
#include "service/kinds/compile/compile_checks.hpp"
#include "service/kinds/compile/explain.hpp"
#include "service/toolkits/toolkit_choice.hpp"

namespace kiln {
namespace {

/// Adds what the request named by digest.
Result<worker::Job> with_files(const RequestBlobs& blobs, CompileJob job,
                               const std::optional<BlobDigest>& header_tree,
                               const FileTable* table) {
  if (header_tree) {
    const auto bytes = blobs.get(*header_tree);
    if (!bytes)
      return Error{ErrorCode::busy,
                   "the in-memory headers were evicted while their job waited; try again"};
    auto tree = decode_in_full<HeaderTree>(*bytes, "the tree of in-memory headers");
    if (!tree) return tree.error();
    job.files.headers = *std::move(tree);
  }
  if (table) job.files.table = *table;
  return job;
}

}  // namespace

Result<std::variant<CompileTask, protocol::Need>> CompilePlanner::plan(
    const std::shared_ptr<const RequestBlobs>& blobs, protocol::CompileRequest request,
    std::span<const protocol::ToolkitInfo> toolkits) {
  const protocol::ToolkitChoice choice = request.inputs.toolkit;
  const std::optional<BlobDigest> header_tree = request.inputs.header_tree;
  auto job = check_compile(std::move(request.inputs));
  if (!job) return job.error();
  Architecture target = job->options.architectures.front();
  if (job->emit == Kind::ptx) target.code = Architecture::Code::ptx;
  const auto toolkit = choose_toolkit(toolkits, choice, target, job_kinds[0]);
  if (!toolkit) return toolkit.error();

  protocol::Need need;
  std::shared_ptr<const FileTable> table;
  if (request.file_table) {
    auto loaded = file_table(*blobs, *request.file_table);
    if (!loaded) return loaded.error();
    table = *std::move(loaded);
    if (!table) need.blobs.push_back(*request.file_table);
  }
  if (header_tree && !blobs->has(*header_tree)) need.blobs.push_back(*header_tree);
  if (!need.blobs.empty()) return need;

  Recipe recipe = recipe_of(*job, header_tree, **toolkit);
  Task task{.kind = &job_kinds[0],
            .tenant = blobs->tenant(),
            .key = key_of(recipe),
            .toolkit = (*toolkit)->fingerprint,
            .label = std::string{base_name(job->files.program)},
            .files = table};
  task.make_job = [blobs, recipe, header_tree, table,
                   bare = std::make_shared<const CompileJob>(*std::move(job))] {
    remember_recipe(blobs->store(), blobs->tenant(), recipe);
    return with_files(*blobs, *bare, header_tree, table.get());
  };
  return CompileTask{std::move(task), std::move(recipe)};
}

Result<std::shared_ptr<const FileTable>> CompilePlanner::file_table(const RequestBlobs& blobs,
                                                                    const BlobDigest& digest) {
  const std::string key = entry_key(EntryKind::blob, blobs.tenant(), digest);
  if (auto known = tables_.find(key)) return *std::move(known);
  const auto bytes = blobs.get(digest);
  if (!bytes) return nullptr;

  auto decoded = decode_in_full<FileTable>(*bytes, "the file table");
  if (!decoded) return decoded.error();
  if (auto checked = check_file_table(*decoded); !checked) return checked.error();
  auto table = std::make_shared<const FileTable>(*std::move(decoded));
  tables_.put(key, table, 2 * bytes->size() + 256);
  return table;
}

}  // namespace kiln
