#pragma once

#include "client/nvcc/step.hpp"
#include "client/session/session.hpp"
#include "core/system/home.hpp"

namespace kiln::nvcc {

struct ServedStep {
  protocol::StepOutput output;
  protocol::Answer answer;  ///< Without its product.
};

/// A step's calls to the service. Each step is a process of its own, so what is worth remembering
/// between steps goes into small files on the local disk.
class StepService {
 public:
  StepService();

  Result<ServedStep> run(const Program& tool, const Step& step);
  Result<Explanation> explain(const Program& tool, const Step& step);

 private:
  template <class Reply>
  Result<Reply> ask(const Program& tool, const Step& step, const auto& call);
  Result<BlobDigest> digest_of_tool(const std::string& file) const;
  /// Empty if there is no directory for such files.
  std::string note_path(std::string_view kind, std::string_view subject) const;

  Session session_;
  const Result<LocalFiles> local_files_;
};

}  // namespace kiln::nvcc
