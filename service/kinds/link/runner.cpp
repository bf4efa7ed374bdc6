// Running a link.

#include <set>

#include "core/base/text.hpp"
#include "service/kinds/forked_runner.hpp"
#include "service/kinds/kernel_names.hpp"
#include "service/kinds/link/link_task.hpp"

namespace kiln {
namespace {

class LinkRunner final : public ForkedRunner {
 public:
  using ForkedRunner::ForkedRunner;

 private:
  Result<worker::Job> load(const Task& task) override {
    const auto& link = std::any_cast<const LinkTask&>(task.details);
    LinkJob job{.plan = link.plan};
    std::size_t total = 0;
    for (const Record& input : link.inputs) {
      auto bytes = task.blobs->get(input.blob);
      if (!bytes) return input_is_gone(job.inputs.size());
      total += bytes->size();
      if (total > limits::job_bytes) {
        return Error{ErrorCode::too_large, fmt::format("a link takes at most {} MiB of input",
                                                       limits::job_bytes / limits::mib)};
      }
      job.inputs.push_back({input, std::move(*bytes)});
    }
    return job;
  }

  JobSubject subject_of(const Task& task, const Record* made) const override {
    if (made) return {kernels_in(*made), made->arch};
    const auto& link = std::any_cast<const LinkTask&>(task.details);
    Record wanted{.names = link.plan.names};
    std::set<std::string> targets;
    for (const LinkStep& step : link.plan.steps) targets.insert(to_string(step.target));
    for (const Record& input : link.inputs) {
      wanted.kernels.insert(wanted.kernels.end(), input.kernels.begin(), input.kernels.end());
      if (input.kind == Kind::ltoir) wanted.kind = Kind::ltoir;
    }
    return {kernels_in(wanted), join(targets, ",")};
  }
};

}  // namespace

std::unique_ptr<JobRunner> make_link_runner(const RunnerSetup& setup) {
  return std::make_unique<LinkRunner>(setup);
}

}  // namespace kiln
