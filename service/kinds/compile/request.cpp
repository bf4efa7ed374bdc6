// Planning a compile.

#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "service/http/body_memory.hpp"
#include "service/kinds/compile/checks.hpp"
#include "service/kinds/compile/compile_task.hpp"
#include "service/kinds/compile/json_request.hpp"
#include "service/kinds/job_request.hpp"
#include "service/toolkits/toolkit_choice.hpp"

namespace kiln {
namespace {

/// Hashing a larger source would hold up an I/O thread.
constexpr std::size_t largest_repeated_source = 512 * 1024;

class CompileJobRequest final : public JobRequest {
 public:
  CompileJobRequest(const JobKind& of_kind, protocol::CompileRequest request)
      : JobRequest{of_kind, std::exchange(request.envelope, {})}, request_{std::move(request)} {}

  Plan plan(const RequestBlobs& blobs,
            std::span<const protocol::ToolkitInfo> toolkits) const override {
    auto job = KILN_TRY(check_compile(request_.inputs));
    Architecture target = job.options.architectures.front();
    if (job.emit == Kind::ptx) target.code = Architecture::Code::ptx;
    const auto toolkit = KILN_TRY(choose_toolkit(toolkits, request_.inputs.toolkit, target, kind));

    protocol::Need need;
    std::shared_ptr<const FileTable> files;
    if (request_.file_table) {
      files = KILN_TRY(blobs.file_table(*request_.file_table));
      if (!files) need.blobs.push_back(*request_.file_table);
    }
    std::vector<BlobDigest> layers = header_layers(request_.inputs);
    for (const BlobDigest& tree : layers) {
      if (!blobs.has(tree)) need.blobs.push_back(tree);
    }
    if (!need.blobs.empty()) return need;

    Recipe recipe = recipe_of(job, layers, *toolkit);
    return Task{.key = key_of(kind, recipe),
                .toolkit = toolkit->fingerprint,
                .label = std::string{base_name(job.files.program)},
                .files = std::move(files),
                .details = CompileTask{std::move(job), std::move(layers)},
                .recipe = std::move(recipe)};
  }

  bool is_slow_to_plan() const override {
    std::size_t bytes = request_.inputs.source.size();
    for (const auto& header : request_.inputs.named_headers) bytes += header.text.size();
    return bytes > large_body_bytes;
  }

  std::optional<std::string> encoded() const override {
    if (request_.inputs.source.size() > largest_repeated_source || is_slow_to_plan()) return {};
    return encode(request_);
  }

  std::string_view toolkit_name() const override { return request_.inputs.toolkit.name; }
  std::optional<InputsDigest> inputs_digest() const override { return digest_of(request_.inputs); }
  const protocol::CompileInputs* replayable() const override { return &request_.inputs; }

 private:
  protocol::CompileRequest request_;
};

}  // namespace

std::unique_ptr<JobRequest> read_compile_request(const JobKind& kind, std::string body,
                                                 Encoding encoding) {
  return std::make_unique<CompileJobRequest>(
      kind, read_body(std::move(body), encoding, compile_from_json));
}

}  // namespace kiln
